"""Controlled damage to a real summary. Each function returns a text, or None if it cannot apply."""

import re

from qmds_metrics.text.sentences import split_sentences
from qmds_metrics.text.words import split_words

NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{3,}")
NUMBER = re.compile(r"\b\d+\b")
AUXILIARY = re.compile(r"\b(is|are|was|were|can|may|will|should|does|do|might)\b( not\b)?")
SYNONYMS = dict(
    pair.replace("_", " ").split("=")
    for pair in """
    may=might often=frequently usually=normally also=additionally people=individuals
    doctor=physician doctors=physicians medicine=medication medicines=medications drugs=medicines
    disease=illness diseases=illnesses children=kids child=youngster common=widespread main=chief
    important=essential problems=troubles such_as=like because=since many=numerous
    several=a_number_of occur=happen occurs=happens begin=start begins=starts reduce=lessen
    increase=raise increases=raises need=require needs=requires needed=required type=kind
    types=kinds large=big small=little severe=serious sometimes=at_times but=yet
    caused_by=brought_on_by lead_to=result_in treatment=therapy treatments=therapies
    used=employed show=demonstrate shows=demonstrates include=comprise includes=comprises
    """.split()  # noqa: SIM905
)
SYNONYM = re.compile(rf"\b({'|'.join(SYNONYMS)})\b")


def repeat_sentence(row, random):
    sentences = split_sentences(row.summary)
    return "\n".join([*sentences, random.choice(sentences)])


def change_name(row, random):
    """Puts another name of the documents in the place of one."""
    names = sorted({*NAME.findall(" ".join(row.documents))} - {*NAME.findall(row.summary)})
    return _change_one(NAME, lambda _: random.choice(names or ["Parkinson"]), row, random)


def change_number(row, random):
    return _change_one(NUMBER, lambda old: str(int(old[0]) + random.randint(2, 9)), row, random)


def negate(row, random):
    return _change_one(AUXILIARY, lambda old: old[1] + ("" if old[2] else " not"), row, random)


def shuffle_sentences(row, random):
    shuffled = _shuffled(split_sentences(row.summary), random)
    return shuffled and "\n".join(shuffled)


def scramble_words(row, random):
    """Scrambles one sentence only."""
    sentences = split_sentences(row.summary)
    long = [place for place, sentence in enumerate(sentences) if len(set(sentence.split())) > 4]
    if not long:
        return None
    place = random.choice(long)
    sentences[place] = " ".join(_shuffled(sentences[place].replace(".", "").split(), random)) + "."
    return "\n".join(sentences)


def one_document(row, random):
    """The best extract that one document can give: its sentences nearest to the summary."""
    if len(row.documents) < 2:
        return None
    sentences = split_sentences(row.documents[_nearest_document(row)])
    ranked = sorted(sentences, key=lambda sentence: -overlap(sentence, row.summary))
    chosen = _up_to(ranked, len(row.summary.split()))
    return "\n".join(sentence for sentence in sentences if sentence in chosen)


def only_the_query(row, random):
    return "\n".join([row.query] * 3)


def paste(row, random):
    """Pastes 250 words or more, from the start of the document that is nearest to the summary."""
    first = _nearest_document(row)
    documents = row.documents[first:] + row.documents[:first]
    sentences = (sentence for document in documents for sentence in split_sentences(document))
    return "\n".join(_up_to(sentences, max(250, len(row.summary.split()))))


def lead(row, random):
    """No damage but a rival: the documents' first sentences, as long as the summary."""
    sentences = (sentence for document in row.documents for sentence in split_sentences(document))
    return "\n".join(_up_to(sentences, len(row.summary.split())))


def reword(sentence):
    return SYNONYM.sub(lambda word: SYNONYMS[word[0]], sentence)


def overlap(first, second):
    first, second = set(split_words(first)), set(split_words(second))
    return len(first & second) / max(1, len(first | second))


def _nearest_document(row):
    return max(range(len(row.documents)), key=lambda i: overlap(row.documents[i], row.summary))


def _up_to(sentences, words):
    taken = []
    for sentence in sentences:
        if words > 0:
            taken.append(sentence)
        words -= len(sentence.split())
    return taken


def _change_one(pattern, change, row, random):
    if matches := list(pattern.finditer(row.summary)):
        match = random.choice(matches)
        return row.summary[: match.start()] + change(match) + row.summary[match.end() :]
    return None


def _shuffled(items, random):
    if len(set(items)) < 2:
        return None
    while (shuffled := random.sample(items, len(items))) == items:
        pass
    return shuffled
