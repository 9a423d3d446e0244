"""The reader for CVAT's XML, and error messages that name the unsupported label formats."""

from pathlib import Path
from typing import Any

from tagkin.errors import InputError
from tagkin.filesystem.input_files import guard_file_read
from tagkin.tables.table import Table

_FORMATS_BY_SUFFIX = {
    **dict.fromkeys((".yaml", ".yml"), "a YAML file, such as a YOLO data set's description"),
    **dict.fromkeys((".tfrecord", ".tfrecords", ".record"), "a TFRecord file"),
    **dict.fromkeys((".zip", ".tar", ".gz", ".tgz", ".7z"), "an archive, which must be unpacked"),
    **dict.fromkeys((".mdb", ".accdb"), "a Microsoft Access database"),
    **dict.fromkeys((".mrc", ".marc"), "a MARC file"),
    **dict.fromkeys((".h5", ".hdf5"), "an HDF5 file"),
    **dict.fromkeys((".arrow", ".feather"), "an Arrow file"),
    ".manifest": "a SageMaker Ground Truth manifest",
    ".mat": "a MATLAB file",
    ".dbf": "a dBASE table",
    ".fmp12": "a FileMaker database",
    ".numbers": "an Apple Numbers document",
}
_FORMATS_BY_ROOT_ELEMENT = {
    "annotation": "a Pascal VOC annotation",
    "annotations": "a CVAT annotation of a video",
    "Workbook": "an Excel 2003 XML spreadsheet",
    "ead": "an EAD finding aid",
    "RDF": "RDF/XML",
    "xmpmeta": "an XMP sidecar, which is read with its directory",
}
# The keys that identify a format, in a JSON document or in its first record.
_FORMATS_BY_KEYS = {
    ("shapes", "imagePath"): "a LabelMe annotation",
    ("_via_img_metadata",): "a VGG Image Annotator project",
    ("filename", "regions", "file_attributes"): "a VGG Image Annotator export",
    ("data_row", "projects"): "a Labelbox export",
    ("External ID", "Label"): "a Labelbox export",
    ("source-ref",): "a SageMaker Ground Truth manifest",
    ("items", "categories", "info"): "a Datumaro data set",
    ("objects", "size", "tags"): "a Supervisely annotation",
    ("item", "annotations", "schema_ref"): "a V7 Darwin annotation",
    ("image_id", "category_id", "score"): "a COCO results file, which lists no file names",
}


def check_file_format(path: Path) -> None:
    """Raise `InputError` if the suffix of `path` belongs to a known, unsupported format."""
    if description := _FORMATS_BY_SUFFIX.get(path.suffix.lower()):
        raise _create_format_error(path, description)


def check_json_format(path: Path, record: Any) -> None:
    """Raise `InputError` if the keys of `record` belong to a known, unsupported format."""
    if isinstance(record, dict):
        if record.keys() == {"classes", "labels"}:
            raise _create_format_error(path, "a FiftyOne data set's labels")
        for keys, description in _FORMATS_BY_KEYS.items():
            if all(key in record for key in keys):
                raise _create_format_error(path, description)


def read_cvat_xml(path: Path) -> Table:
    """Read "CVAT for images": a photo's keywords are the labels of its tags and shapes."""
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    try:
        with guard_file_read(path), path.open("rb") as file:
            root = etree.parse(file, parser).getroot()
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{path} is not valid XML ({error.msg}).", remedy="Export the file again."
        ) from error
    root_name = etree.QName(root).localname
    if root_name != "annotations" or root.find("image") is None:
        default = f"XML with the root element <{root_name}>"
        raise _create_format_error(path, _FORMATS_BY_ROOT_ELEMENT.get(root_name, default))
    table = Table(path, ["photo", "keywords"], "line")
    table.extend(
        (image.sourceline, (image.get("name", ""), tuple(map(str, image.xpath("*/@label")))))
        for image in root.iterfind("image")
    )
    return table


def _create_format_error(path: Path, description: str) -> InputError:
    return InputError(
        f"{path} is {description}. tagkin does not read this format as a source.",
        remedy="Export the labels as COCO JSON, or as a CSV or XLSX table with the columns "
        "`photo` and `keywords`.",
    )
