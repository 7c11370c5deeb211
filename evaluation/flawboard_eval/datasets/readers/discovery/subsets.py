"""Which product each file belongs to, and which list of classes each product has."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from flawboard_eval.datasets.readers.assigning import SUBSET_ROLES, nearest
from flawboard_eval.datasets.readers.class_lists import YAML_SUFFIXES, ClassList
from flawboard_eval.datasets.readers.discovery.proposal import Proposal
from flawboard_eval.datasets.readers.formats.declaration import (
    CollectionFormat,
    ListingFormat,
)
from flawboard_eval.datasets.readers.inventory import by_folder
from flawboard_eval.datasets.readers.places import Folders, Places, shared_start
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused

FOR_MANY_IMAGES = (CollectionFormat, ListingFormat)


def products_of(proposal: Proposal, photos: list[Entry], class_lists: Sequence[ClassList]) -> dict[Entry, Folders]:
    """The plain folders of the product of each photo, and of each file that goes with one."""
    places = proposal.inventory.places
    products: dict[Entry, Folders] = {}
    unsplit = []
    for photo in photos:
        if photo in proposal.class_folders:
            products[photo] = proposal.class_folders[photo].product
        elif places(photo).split:
            products[photo] = places(photo).above
        else:
            unsplit.append(photo)
    products.update(_divide(proposal, unsplit, class_lists))
    # All the images of one label file are one product, and so are those that lie beside them.
    folders = by_folder(photos)
    for file, assignment in proposal.assigned.items():
        if isinstance(assignment.format, FOR_MANY_IMAGES):
            listed = proposal.photos_of[file]
            counts = Counter(products[photo] for photo in listed)
            own = places(file).above if places(file).split else places(file).below
            products[file] = counts.most_common(1)[0][0] if listed else own
            for folder in {photo.folders for photo in listed} if len(counts) > 1 else ():
                products |= dict.fromkeys(folders[folder], products[file])
    product_near = nearest({photo: products[photo] for photo in photos} or products, ())
    for file, assignment in proposal.assigned.items():
        if assignment.role in SUBSET_ROLES and (
            file not in products or (photos and proposal.photos_of.get(file) == [])
        ):
            listed = proposal.photos_of.get(file, [])
            products[file] = (
                products[listed[0]] if listed else _own_or_near(proposal, file, products, product_near(file))
            )
    return products


def _own_or_near(proposal: Proposal, file: Entry, products: Mapping[Entry, Folders], near: Folders) -> Folders:
    """A label file whose images are missing is a product of its own if it lies beside the others."""
    own = products.get(file)
    return own if own is not None and len(own) == len(near) and proposal.inventory.places(file).split else near


def _divide(
    proposal: Proposal, photos: list[Entry], class_lists: Sequence[ClassList], product: Folders | None = None
) -> Iterator[tuple[Entry, Folders]]:
    """Without splits to mark them, folders are products only if each has labels or classes of its own."""
    places = proposal.inventory.places
    start = shared_start({places(photo).below for photo in photos})
    children: dict[Folders, list[Entry]] = defaultdict(list)
    for photo in photos:
        children[places(photo).below[: len(start) + 1]].append(photo)
    descriptions = {_description(proposal, folder, held, class_lists) for folder, held in children.items()}
    if start in children or len(descriptions - {frozenset()}) < 2:
        yield from ((photo, product or start) for photo in photos)
    else:
        for folder, held in children.items():
            yield from _divide(proposal, held, class_lists, folder)


def _description(
    proposal: Proposal, folder: Folders, photos: list[Entry], class_lists: Sequence[ClassList]
) -> frozenset[object]:
    """What a folder's labels are. Batches of one product have the same."""
    places = proposal.inventory.places

    def is_inside(entry: Entry) -> bool:
        return places(entry).below[: len(folder)] == folder

    files = {proposal.label_of[photo] for photo in photos if photo in proposal.label_of}
    formats = {proposal.assigned[file].format for file in files}
    collections = {file for file in files if isinstance(proposal.assigned[file].format, FOR_MANY_IMAGES)}
    own_files = set(filter(is_inside, collections))
    own_classes = {class_list.names for class_list in class_lists if is_inside(class_list.entry)}
    return frozenset((*formats, *own_files, *own_classes))


def class_list_of(
    product: Folders, products: set[Folders], class_lists: Sequence[ClassList], places: Places
) -> list[ClassList]:
    """Those that lie nearest to the product, the one to use first. One inside another product is that product's."""

    def nearness(class_list: ClassList) -> int:
        place = places(class_list.entry)
        return len(shared_start([product, place.above + place.below]))

    def is_foreign(class_list: ClassList) -> bool:
        place = places(class_list.entry)
        own = place.above + place.below
        return any(own[: len(other)] == other and len(other) > nearness(class_list) for other in products)

    usable = [class_list for class_list in class_lists if not is_foreign(class_list)]
    # Colours say most, and a data.yaml is what a model is trained with.
    ranks = [(nearness(found), bool(found.colors), found.entry.suffix in YAML_SUFFIXES) for found in usable]
    named = [rank for rank, found in zip(ranks, usable, strict=True) if found.names]
    best = [found for rank, found in zip(ranks, usable, strict=True) if found.names and rank == max(named)]
    best.sort(key=lambda found: -len(found.names))
    for other in best[1:]:
        if not other.agrees_with(best[0]):
            raise Refused(
                f"{best[0].entry} and {other.entry} list different classes, so an index could mean either. "
                "Make them agree, or name the classes with --classes."
            )
    return best + [found for found in usable if found not in best and not found.names]
