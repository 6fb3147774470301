"""Tables as people save them give the clean table, or a message that names the cause."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from stickbreak.files import prepare_histograms, read_table
from stickbreak.numerics import DirichletMixture, infer_blocks

CLEAN = "site,sand,clay\nA,70.5,29.5\nB,1040,60\nC,12.25,87.75\n"
EXPECTED = pd.DataFrame(
    {"sand": [70.5, 1040, 12.25], "clay": [29.5, 60, 87.75]}, pd.Index(list("ABC"), name="site")
)


@pytest.fixture
def read(tmp_path):
    def table(text, **options):
        (tmp_path / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / "table.csv", **options)

    return table


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", ", "),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1040", "1.040"),
        CLEAN.replace("1040", '"1,040"'),
        CLEAN.replace("1040", "1\u00a0040").replace("60", "６０"),
        CLEAN.replace("5,", "5%,"),
        "Soil survey,,\n,,\n" + CLEAN + ",,\n\n",
        "# Exported: today\n" + CLEAN.replace("\n", ",\n"),
        CLEAN.replace("clay\n", "clay\n,%,%\n"),
        CLEAN + "Total,1122.75,177.25\n",
        CLEAN + "Total (3 sites),1122.75,177.25\n\nAll figures are provisional,,\n",
        CLEAN + "Source: field notes,,\n* provisional,,\n",
        CLEAN.replace("clay\n", "clay\n,mm,\n"),
        "site,sand,clay\nA,70.5 g,29.5\nB,1040 g,60\nC,12.25 g,87.75\n",
    ],
)
def test_forms_of_one_table(read, text):
    pd.testing.assert_frame_equal(read(text), EXPECTED)


def test_other_shapes(read):
    transposed = read(EXPECTED.T.to_csv(index_label="part"), transpose=True)
    pd.testing.assert_frame_equal(transposed, EXPECTED, check_names=False)
    long = EXPECTED.stack().to_csv(index_label=["site", "part"], header=["share"])
    pd.testing.assert_frame_equal(read(long, long="site,part,share"), EXPECTED)
    assert read("a,b,c\nA,x,1\nA,y,2\nB,x,3", long="a,b,c", blanks_zero=True).loc["B", "y"] == 0
    with pytest.raises(ValueError, match="row 2 repeats 'A' and 'x'"):
        read("a,b,c\nA,x,1\nA,x,2", long="a,b,c")


def test_headers(read):
    assert read("0.5,0.2,0.3\n0.1,0.2,0.7").shape == (2, 3)
    assert list(read("id,2001,2002,2003,2004\nA,5,1,2,3")) == ["2001", "2002", "2003", "2004"]
    assert list(read(",men,,women,\nid,y,o,y,o\nA,1,2,3,4\nB,4,3,2,1"))[1:3] == ["men_o", "women_y"]


def test_blanks_are_missing_unless_declared_zero(read):
    text = "a,b,c\n1,,NA\n2,3,4\n"
    assert read(text).iloc[0].isna().tolist() == [False, True, True]
    np.testing.assert_array_equal(read(text, blanks_zero=True).iloc[0], [1, 0, np.nan])


def test_parquet(tmp_path):
    EXPECTED.to_parquet(tmp_path / "table.parquet")
    pd.testing.assert_frame_equal(read_table(tmp_path / "table.parquet"), EXPECTED)


def test_workbook(tmp_path):
    def cell(text):
        if text[0].isdigit():
            return f'<table:table-cell office:value-type="float" office:value="{text}"/>'
        return f'<table:table-cell office:value-type="string" office:string-value="{text}"/>'

    def sheet(name, text):
        rows = ("".join(map(cell, line.split(","))) for line in text.splitlines())
        body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
        return f'<table:table table:name="{name}">{body}</table:table>'

    with zipfile.ZipFile(tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", sheet("About", "a,b\n1,2") + sheet("Data", "Title\n" + CLEAN))
    pd.testing.assert_frame_equal(read_table(tmp_path / "book.ods", sheet="data"), EXPECTED)
    assert "sheet 'About' of 2" in read_table(tmp_path / "book.ods").attrs["notes"][0]


def workbook(path, sheets):
    """An .xlsx file with a sheet for each text of lines and commas. #... is an error cell."""

    def cell(text):
        if text.startswith("#") or text[:1].isdigit():
            return f'<c t="{"e" if text[0] == "#" else "n"}"><v>{text}</v></c>'
        return f'<c t="inlineStr"><is><t>{text}</t></is></c>' if text else "<c/>"

    relation = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def links(kind, targets):
        link = f'<Relationship Id="{{0}}" Type="{relation}/{kind}" Target="{{0}}.xml"/>'
        return f"<Relationships>{''.join(map(link.format, targets))}</Relationships>"

    names = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", links("officeDocument", ["xl/workbook"]))
        book.writestr("xl/workbook.xml", f"<workbook><sheets>{names}</sheets></workbook>")
        book.writestr("xl/_rels/workbook.xml.rels", links("worksheet", sheets))
        for name, text in sheets.items():
            rows = "".join(
                f"<row>{''.join(map(cell, r.split(',')))}</row>" for r in text.split("\n")
            )
            book.writestr(f"xl/{name}.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>")
    return path


@pytest.mark.filterwarnings("error")
def test_error_cells_are_missing_and_never_zero(tmp_path, read):
    text = "site,a,b\nA,#DIV/0!,#N/A\nB,,2\nC,3,4"
    book = workbook(tmp_path / "book.xlsx", {"Notes": "About this file\nAsk the lab", "Data": text})
    for table in (read_table(book, blanks_zero=True), read(text, blanks_zero=True)):
        np.testing.assert_array_equal(table, [[np.nan, np.nan], [0, 2], [3, 4]])
        assert "#DIV/0! on line 2 in column 'a'" in table.attrs["notes"][-1]


def test_a_row_of_averages_goes_and_a_unit_so_named_stays(read):
    text = "site,a,b\nA,1,9\nB,2,8\nC,3,7\nD,6,4\nE,8,2\n"
    assert len(read(text + "Total,20,30\nAverage,4,6")) == len(read(text + "All sites,4,6")) == 5
    assert len(read(text + "Average,9,1")) == len(read(text + "F,4,6")) == 6
    assert len(read(text + "F,,")) == 6


def test_counts_under_merged_headings_are_separate_blocks(read):
    table = read(",Votes,,Homes,\nid,yes,no,own,rent\nA,11,25,3,4\nB,40,37,2,9")
    assert prepare_histograms(table).blocks == {"Votes": ["yes", "no"], "Homes": ["own", "rent"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,a\n1,2", "two columns are named 'a'"),
        ('a,b\n"1,234",5\n6,7', "line 2, column 'a': '1,234' could have a decimal mark"),
        ("a;b\n1.234;5\n6;7", "'1.234' could have a decimal mark"),
        ("7,3,5\n1,2,3", "--header or --no-header"),
        ("a,b\n1,2\n3,4,5\n6,7", "line 3 has a value in column 3"),
        ("é,b\n1,2".encode("cp1252"), "--encoding"),
        ("a,b\n1,2\n3,inf\n5,7", "row 2, column 'b': inf is not a finite"),
        ("id,a,b\nx,1,2\ny,3,about 4\nz,5,7", "row 'y', column 'b': 'about 4' is not a number"),
        ("a;b\n0,5;0,5\n0,3;0,7\n0.4;0,6", "row 3, column 'a'"),
        ("t_min,t_max\n1.5,4\n2,9", "stickbreak table"),
        ("id,u,v\na,0.25,0.5\nb,0.25,0.1\nc,0.5,0.4", "--transpose"),
        ("u,band,v\na,1,9\na,2,4\nb,1,7\nb,2,8\nc,1,3\nc,2,5", "--long"),
        ("height,mass\n1.7,70.5\n1.8,91.2", "not clear which columns"),
        ("age_0,age_1,older\n5,3,9\n2,8,1", "not clear which columns"),
    ],
)
def test_the_cause_is_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        data = prepare_histograms(read(text))
        DirichletMixture(1, blocks=data.blocks).fit(data.table)


@pytest.mark.parametrize(
    ("names", "kinds", "expected"),
    [
        ("a b c depth", "sssx", ["a b c"]),
        ("a depth b c", "sxss", ["a b c"]),
        ("m_0 f_0 m_1 f_1 m_2 f_2", "ststst", ["m_0 m_1 m_2", "f_0 f_1 f_2"]),
        ("p_a_x p_a_y p_b_x p_b_y", "sstt", ["p_a_x p_a_y", "p_b_x p_b_y"]),
        ("v_12_x v_12_y v_16_x v_16_y year", "ccccc", ["v_12_x v_12_y", "v_16_x v_16_y"]),
        ("red green blue total", "cccc", ["red green blue"]),
        (
            "trips_night trips_dawn trips_month trip_id",
            "cccc",
            ["trips_night trips_dawn trips_month"],
        ),
        ("yes no maybe", "ccc", ["yes no maybe"]),
        ("total_bill_1 total_bill_2 n:total_bill", "ssc", ["total_bill_1 total_bill_2"]),
        ("race_a race_b other", "sss", ["race_a race_b other"]),
    ],
)
def test_blocks_are_inferred(names, kinds, expected):
    rng, kinds = np.random.default_rng(0), np.array(list(kinds))
    values = rng.gamma(3, size=(50, len(kinds)))
    for kind in "st":
        values[:, kinds == kind] /= values[:, kinds == kind].sum(axis=1, keepdims=True)
    values[:, kinds == "c"] = np.rint(90 * values[:, kinds == "c"])
    blocks = infer_blocks(pd.DataFrame(values.round(3), columns=names.split()))
    assert [" ".join(block) for block in blocks.values()] == expected
