"""Text and file names in the code pages of Windows: the right name or a refusal."""

import json
import random
import tarfile
from contextlib import suppress

import pytest

from flawboard_eval.io import jsons
from flawboard_eval.io.tree import Entry, open_tree
from flawboard_eval.refusals import Refused
from tests.datasets import save, zipped

NAMES = {
    "gbk": "裂纹 气孔 夹渣 划痕 凹坑 污渍 破洞 未焊透",
    "cp950": "裂紋 氣孔 夾渣 刮痕 凹陷 污漬",
    "cp932": "打痕 汚れ 異物 欠け クラック バリ",
    "cp949": "균열 기공 스크래치 찍힘 오염 이물 불량",
    "cp1251": "трещина царапина вмятина пятно скол",
    "cp1250": "pęknięcie wgłębienie škrábanec důlek złącze",
    "cp1254": "çatlak çizik kırık göçük aşınma",
    "cp1252": "Riß Öl Lötbrücke défaut brûlure arañazo óxido oxidação fläck 90° 5µm –",
}


def zip_with_names(names, encoding):
    """As Windows packs it: zipfile itself would write UTF-8."""
    stand_ins = {chr(65 + index) * len(name.encode(encoding)): name for index, name in enumerate(names)}
    archive = zipped(dict.fromkeys(stand_ins, "x"))
    for stand_in, name in stand_ins.items():
        archive = archive.replace(stand_in.encode(), name.encode(encoding))
    return archive


def paths_in(path):
    with open_tree(path) as entries:
        return [entry.path for entry in entries]


@pytest.mark.parametrize("encoding", NAMES)
def test_class_names_are_read_right_or_refused(encoding):
    names, rng = NAMES[encoding].split(), random.Random(0)
    whole = "\r\n".join(names)
    assert Entry.of("classes.txt", whole.encode(encoding)).text() == whole
    for count in (1, 2, 3) * 10:
        text = f"nc: {count}\r\nnames: [{', '.join(rng.sample(names, count))}]"
        with suppress(*(() if encoding == "cp1252" else (Refused,))):
            assert Entry.of("data.yaml", text.encode(encoding)).text() == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_needs_no_guess(encoding):
    assert Entry.of("a.txt", "no 裂纹".encode(encoding)).text() == "no 裂纹"


def test_xml_is_read_as_it_declares():
    text = '<?xml version="1.0" encoding="ISO-8859-13"?><name>įtrūkis</name>'
    assert Entry.of("a.xml", text.encode("iso8859-13")).text() == text


@pytest.mark.parametrize("raw", ["균열".encode("cp949"), b"\x89PNG\0\0", b"\xef\xbb\xbfa\xe9"])
def test_what_cannot_be_told_is_refused(raw):
    with pytest.raises(Refused, match="Save it as UTF-8"):
        Entry.of("classes.txt", raw).text()


def test_json_in_a_code_page(monkeypatch):
    monkeypatch.setattr(jsons, "SLICE_BYTES", 7)
    records = [{"name": name} for name in ["plain", *NAMES["gbk"].split()]]
    raw = json.dumps(records, ensure_ascii=False).encode("gbk")
    assert jsons.decode(raw, list[dict[str, str]], "a.json") == records
    assert [record for part in jsons.decode_list(raw, dict[str, str], "a.json") for record in part] == records


@pytest.mark.parametrize(
    ("encoding", "folders"),
    [
        ("gbk", "裂纹 气孔 夹渣"),
        ("cp932", "汚れ 異物 表面キズ"),  # The second byte of 表 is a backslash.
        ("cp866", "трещина царапина"),
        ("cp850", "Ölfleck Riß"),
        ("utf-8", "裂纹 café"),
    ],
)
def test_archive_names_in_a_code_page(tmp_path, encoding, folders):
    names = sorted(f"data/{folder}/001.png" for folder in folders.split())
    with tarfile.open(tmp_path / "a.tar", "w", format=tarfile.GNU_FORMAT, encoding=encoding) as archive:
        for name in names:
            archive.addfile(tarfile.TarInfo(name))
    assert paths_in(save(tmp_path / "a.zip", zip_with_names(names, encoding))) == paths_in(tmp_path / "a.tar") == names


def test_doubtful_names_are_refused_only_where_they_could_become_classes(tmp_path, monkeypatch):
    monkeypatch.setattr("flawboard_eval.io.text.MARGIN", float("inf"))
    wrapped = zip_with_names(["结果/a/1.png", "结果/b/1.png"], "gbk")
    assert paths_in(save(tmp_path / "a.zip", wrapped)) == ["%BD%E1%B9%FB/a/1.png", "%BD%E1%B9%FB/b/1.png"]
    with pytest.raises(Refused, match="folder names that are not UTF-8"):
        paths_in(save(tmp_path / "b.zip", zip_with_names(["裂纹/1.png", "good/1.png"], "gbk")))
