from dataclasses import dataclass
from typing import Annotated

from rest_framework import serializers

from flawboard_site.files.models import Upload
from flawboard_site.web import fields
from flawboard_site.web.fields import OutputSerializer
from flawboard_site.web.inputs import Query

SHA256 = "^[0-9a-f]{64}$"


@dataclass(frozen=True, kw_only=True)
class UploadInput:
    name: Annotated[str, fields.line(255, "The file's name.", allow_blank=False)]
    size: Annotated[int, fields.count("In bytes.", 1, 1 << 50)]
    sha256: Annotated[
        str, serializers.RegexField(SHA256, help_text="With it, an upload that was cut is found again.")
    ] = ""
    track: Annotated[
        str, fields.line(101, "As challenge/track. With it, a file that is too large for that track is refused here.")
    ] = ""


@dataclass(frozen=True, kw_only=True)
class ChunkQuery(Query):
    offset: Annotated[int, fields.count("Where in the file the chunk begins.", 0, 1 << 50)]
    sha256: Annotated[str, serializers.RegexField(SHA256)] = ""
    crc32: Annotated[str, serializers.RegexField("^[0-9a-f]{1,8}$")] = ""


class UploadSerializer(OutputSerializer):
    id = serializers.UUIDField()
    name = serializers.CharField()
    size = serializers.IntegerField()
    received = serializers.IntegerField(help_text="The offset of the next chunk.")
    finished = serializers.SerializerMethodField()

    def get_finished(self, upload: Upload) -> bool:
        return upload.file_id is not None
