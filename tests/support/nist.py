"""Made-up DUC 2005-07 and TAC 2008-10 data in NIST's layouts. No text here comes from NIST.

Every set has 4 documents, references by A to D, and peers 1, 2 and 3 (which is empty). Its
pyramid has four units that weigh 4, 3, 2 and 1. Peer 1 holds the first and the third, and one
unmatched sentence; peer 2 holds the last.
"""

import random
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from tests.support.archives import tar_bytes, write_files

NAMES = ("duc2005", "duc2006", "duc2007", "tac2008", "tac2009", "tac2010")
AUTHORS = "ABCD"
PEER_UNITS = {"1": (1, 3), "2": (4,), "3": ()}
UNMATCHED = "It rained all week."

_THINGS = ("ferry", "orchard", "library", "railway", "hospital", "reservoir", "airport", "mill")
_PLACES = ("Orrin", "Tessaly", "Brenwick", "Halden", "Corby", "Marlow", "Ashdown")
_ACTORS = ("The council", "Local farmers", "An inspector", "The mayor", "Two engineers")
_ACTS = (
    "blamed rising costs for the closure of",
    "found serious damage at",
    "asked the state for money to repair",
    "approved a plan to replace",
    "counted fewer visitors to",
    "promised new jobs for the workers of",
    "opened an inquiry into the safety of",
    "held a public meeting about",
)
_TIMES = ("on Monday", "after the storm", "last spring", "despite protests", "for a second time")
_ASIDES = (UNMATCHED, "Shares closed slightly higher.", "The home team lost again on Saturday.")

_DOCUMENT_ARCHIVES = {
    2005: "DUC2005_Summarization_Documents/duc2005_docs",
    2006: "DUC2006_Summarization_Documents/duc2006_docs",
    2007: "DUC2007_Summarization_Documents/duc2007_testdocs",
    2008: "TAC2008_Update_Summarization_Documents/UpdateSumm08_test_docs_files",
    2009: "TAC2009_Summarization_Documents/UpdateSumm09_test_docs_files",
    2010: "TAC2010_Summarization_Documents/GuidedSumm10_test_docs_files",
}
_DTD = """<?xml version="1.0"?>
<!DOCTYPE peerAnnotation [
 <!ELEMENT peerAnnotation (pyramid,annotation)>
 <!ATTLIST scu uid CDATA #REQUIRED label CDATA #REQUIRED>
]>
"""


@dataclass(frozen=True)
class DocumentSet:
    year: int
    number: int
    suffix: str = ""

    @property
    def topic(self):
        return (
            f"D3{self.number:02}" if self.year == 2005 else f"D{self.year % 100:02}{self.number:02}"
        )

    @property
    def id(self):
        return self.topic + self.suffix

    @property
    def subject(self):
        return f"the {_PLACES[(self.year + self.number) % 7]} {_THINGS[self.number % 8]}"

    @cached_property
    def facts(self):
        chance = random.Random(self.id)
        pairs = chance.sample(list(product(_ACTORS, _ACTS)), 36)
        return [f"{who} {did} {self.subject} {chance.choice(_TIMES)}." for who, did in pairs]

    def paragraphs(self, index):
        return [
            self.facts[index],
            *self.facts[4 + index :: 4],
            self.facts[int(not index)],
            _ASIDES[index % 3],
        ]

    def reference(self, author):
        index = AUTHORS.index(author)
        return self.facts[: 4 - index] + self.facts[4 + 3 * index : 7 + 3 * index]

    def peer(self, author):
        units = [self.facts[unit - 1] for unit in PEER_UNITS[author]]
        return [*units, UNMATCHED] if author == "1" else units

    def file_name(self, author):
        return f"{self.id}.M.{100 if self.suffix else 250}.Z.{author}"


def write_nist(folder, name, *, packed=False, topics=3):
    """Write one year's files into `folder`, as NIST's archives or unpacked, and return it."""
    year = int(name[-4:])
    main = [DocumentSet(year, n) for n in range(1, topics + 1)]
    suffixes = ("-A", "-B", "-C") if year == 2007 else ("-A", "-B") if year > 2007 else ()
    updates = [replace(each, suffix=suffix) for each in main for suffix in suffixes]
    outer, inner = _DOCUMENT_ARCHIVES[year].split("/")
    documents = {}
    for each in updates if year > 2007 else main + updates:
        documents |= {f"{inner}/{path}": text for path, text in _documents(each).items()}
    if packed:
        documents = {f"{inner}.tar.gz": tar_bytes(documents)}
    archives = {f"{name.upper()}_Summarization_Documents.tgz": _under(outer, documents)}
    archives |= _duc_results(main, updates) if year < 2008 else _tac_results(updates)
    for archive, files in archives.items():
        compression = "" if archive.endswith(".tar") else "gz"
        write_files(folder, {archive: tar_bytes(files, compression)} if packed else files)
    return write_files(folder, _topics(main))


def pyramid_xml(each):
    text, starts = "", {}
    for author in AUTHORS:
        text += f"---\n{each.file_name(author)}\n---\n"
        starts[author] = len(text)
        text += "\n".join(each.reference(author)) + "\n"
    units = ""
    for uid, fact in enumerate(each.facts[:4], 1):
        places = [text.index(fact, starts[author]) for author in AUTHORS[: 5 - uid]]
        parts = "".join(_contributor(fact, place) for place in places)
        units += f'<scu uid="{uid}" label="{fact}">{parts}</scu>\n'
    header = r"<startDocumentRegEx><![CDATA[-+\nD\S+\n-+\n]]></startDocumentRegEx>"
    return f"<pyramid>\n{header}\n{_lines(text.splitlines())}\n{units}</pyramid>\n"


def annotation_xml(each, author):
    units = "".join(
        f'<peerscu uid="{uid}" label="({5 - uid}) {fact}">'
        f"{_contributor(fact, 0) if uid in PEER_UNITS[author] else ''}</peerscu>\n"
        for uid, fact in enumerate(each.facts[:4], 1)
    )
    rest = _contributor(UNMATCHED, 0) if UNMATCHED in each.peer(author) else ""
    annotation = f'{_lines(each.peer(author))}\n{units}<peerscu uid="0" label="">{rest}</peerscu>'
    pyramid = pyramid_xml(each)
    return (
        f"{_DTD}<peerAnnotation>\n{pyramid}<annotation>{annotation}</annotation></peerAnnotation>"
    )


def _contributor(words, start):
    part = f'<part label="{words}" start="{start}" end="{start + len(words)}"/>'
    return f'<contributor label="{words}">{part}</contributor>'


def _lines(lines):
    return "<text>" + "".join(f"<line>{line}</line>" for line in lines) + "</text>"


def _under(folder, files):
    return {f"{folder}/{path}": content for path, content in files.items()}


def _topics(sets):
    year = sets[0].year
    if year > 2007:
        category, stem = (' category="2"', "GuidedSumm") if year == 2010 else ("", "UpdateSumm")
        narrative = "" if year == 2010 else "<narrative> Describe its troubles. </narrative>"
        body = "".join(
            f'<topic id="{s.topic}Z"{category}>\n<title> {s.subject} </title>{narrative}</topic>\n'
            for s in sets
        )
        opening = "Notes & <remarks that upset parsers\n" if year == 2010 else ""
        return {f"{stem}{year % 100:02}_test_topics.xml.txt": f"{opening}<data>\n{body}</data>"}
    granularity = "<granularity> specific </granularity>\n" if year == 2005 else ""
    body = "".join(
        f"<topic>\n<num> {_topic_folder(s)} </num>\n<title> {s.subject} </title>\n"
        f"<narr>\nDescribe its\ntroubles.\n</narr>\n{granularity}</topic>\n\n"
        for s in sets
    )
    update = {"duc2007_UPDATEtopics.sgml": body.replace("troubles", "latest troubles")}
    return {f"duc{year}_topics.sgml": body} | (update if year == 2007 else {})


def _topic_folder(each):
    return f"{each.topic}Z".lower() if each.year == 2005 else f"{each.topic}Z"


def _documents(each):
    folder = _topic_folder(each) + (f"/{each.topic}Z{each.suffix}" if each.suffix else "")
    if each.year == 2007:
        folder = f"{'update' if each.suffix else 'main'}/{folder}"
    files = {}
    for index in range(4):
        name = f"APW{1996 + index}0101.{each.number:04}"
        if each.year == 2005:
            name = f"FT9{index + 1}1-{each.number}" if index < 3 else f"LA010190-{each.number:04}"
        elif each.year > 2007:
            name = f"APW_ENG_{2004 + index}0101.{each.number:04}"
        wrapped = [paragraph.replace(" ", "\n", 1) for paragraph in each.paragraphs(index)]
        layout = _trec if each.year == 2005 else _aquaint if each.year < 2008 else _aquaint2
        files[f"{folder}/{name}"] = layout(name, wrapped)
    return files


def _tagged(paragraphs):
    return "".join(f"<P>\n{paragraph}\n</P>\n" for paragraph in paragraphs)


def _trec(name, paragraphs):
    return (
        f"<DOC>\n<DOCNO> {name} </DOCNO>\n<HEADLINE>\nNews in brief\n</HEADLINE>\n"
        f"<DATELINE>\nORRIN\n</DATELINE>\n<TEXT>\n{_tagged(paragraphs)}</TEXT>\n"
        f"<GRAPHIC>\n{_tagged(['Photo, The lake'])}</GRAPHIC>\n</DOC>\n"
    )


def _aquaint(name, paragraphs):
    first, *rest = paragraphs
    first = f"ORRIN, Colo. (AP) _ {first}"
    note = "<ANNOTATION> (EDITORS: MORE TO COME) </ANNOTATION>\n"
    body = f"{_tagged([first])}{note}{_tagged(rest)} &QL; \n"
    if name.startswith("APW1998"):
        body = "".join(f"\t   {paragraph}\n" for paragraph in (first, *rest))
    return (
        f"<DOC>\n<DOCNO> {name} </DOCNO>\n<DOCTYPE> NEWS STORY </DOCTYPE>\n"
        "<HEADER>\nw0001 &Cx1f; wstm-\n</HEADER>\n<BODY>\n<SLUG> BC-Briefs </SLUG>\n"
        f"<HEADLINE> News in brief </HEADLINE>\n<TEXT>\n{body}</TEXT>\n</BODY>\n"
        "<TRAILER> AP-NY-01-01-98 0304EST </TRAILER>\n</DOC>\n"
    )


def _aquaint2(name, paragraphs):
    return (
        f'<DOC id="{name}" type="story" >\n<HEADLINE>\nNews in brief\n</HEADLINE>\n'
        f"<DATELINE>\nORRIN\n</DATELINE>\n<TEXT>\n{_tagged(paragraphs)}</TEXT>\n</DOC>\n"
    )


def _summaries(sets):
    files = {}
    for each in sets:
        humans = {author: each.reference(author) for author in AUTHORS}
        everyone = humans | {author: each.peer(author) for author in PEER_UNITS}
        for folder, texts in (("models", humans), ("peers", everyone)):
            for author, lines in texts.items():
                files[f"ROUGE/{folder}/{each.file_name(author)}"] = "".join(f"{x}\n" for x in lines)
    return files


def _table(sets, *rows, header=0):
    lines = ["About this table"] * (header - 1) + [""] * bool(header)
    return "\n".join(lines + [f"{each.id} {row}" for each in sets for row in rows]) + "\n"


def _pyramid_files(sets, pyramids="allpyramids/{}.pyr", annotations="allpans/{}.pan"):
    files = {pyramids.format(each.id): pyramid_xml(each) for each in sets if pyramids}
    return files | {
        annotations.format(each.file_name(author)): annotation_xml(each, author)
        for each, author in product(sets, PEER_UNITS)
    }


def _duc_results(main, updates):
    grades = ("Z Z 1 4", "Z Z 2 2", "Z Z 3 1", "Z Z A 5")
    content = _table(main, *grades, header=6)
    quality = _table(
        main, *(f"Z Z 1 {question} {6 - question}" for question in range(1, 6)), header=7
    )
    modified = _table(main, "01 0.6667 2 0", "02 0.1111 1 0", "03 0.0 0 0")
    tables = {"linguistic_quality/linguistic_quality.table": quality}
    if main[0].year == 2005:
        tables["responsiveness/responsiveness.table"] = content
        scores = _table(main, "1 0.6667 0.6667 2 0", "2 0.25 0.1111 1 0").replace("D", "")
        return {
            "results.tar": _under("results", _summaries(main) | tables),
            "DUC2005.tar.gz": _pyramid_files(main, None, "pans/114.{}.pan")
            | {"processed_pans.txt": scores, "unprocessed_pans.txt": "301 1 9 9 9 9"},
        }
    if main[0].year == 2006:
        tables["responsiveness/content.table"] = content
        tables["responsiveness/overall.table"] = _table(main, "Z Z 1 3", header=6)
        return {
            "NISTeval.tar.gz": _under("NISTeval", _summaries(main) | tables),
            "NISTeval2.tar.gz": _under("NISTeval2", _summaries(main)),
            "DUC2006pyramiddata.tar.gz": _pyramid_files(main, annotations="allpans/114.{}.pan")
            | {"scoring/2006_modified_scores.txt": modified},
        }
    tables = {"manual/content.table": content, "manual/linguistic_quality.table": quality}
    pyramids = _pyramid_files(main) | {"scoring/2007_modified_scores.txt": modified}
    update = _summaries(updates) | _under("Pyramid", _pyramid_files(updates))
    update["Responsiveness/content.table"] = _table(updates, *grades, header=6)
    return {
        "mainEval.tar.gz": _under("mainEval", _summaries(main) | tables),
        "mainPyramidEval.tar.gz": _under("mainPyramidEval", pyramids),
        "updateEval.tar.gz": _under("updateEval", update),
    }


def _tac_results(sets):
    year = sets[0].year
    files = _summaries(sets) | _pyramid_files(sets, "manual/pyramids/{}.pyr", "manual/peers/{}")
    who = "Z" if year == 2008 else "Z Y"
    peers = (f"1 0.667 2 0 {who} 0.65 3 4", f"2 0.111 1 0 {who} 0.1 3 2", f"3 0 0 0 {who} 0 1 1")
    for ending in [""] if year == 2008 else [".A", ".B"]:
        part = [each for each in sets if each.suffix.endswith(ending[1:])]
        files[f"manual/manual.peer{ending}"] = _table(part, *peers)
        files[f"manual/manual.model{ending}"] = _table(part, f"A 4 {who} 1.0 5 5")
    folder = "GuidedSumm2010_eval" if year == 2010 else f"UpdateSumm{year % 100:02}_eval"
    return {f"{folder}.{'tgz' if year == 2010 else 'tar.gz'}": _under(folder, files)}
