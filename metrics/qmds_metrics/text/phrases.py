"""English phrases that claim nothing: attributions, abstentions, courtesies and lead-ins.

The patterns see one sentence at a time, and every repetition in them is bounded or possessive.
"""

import re

from qmds_metrics.text.grammar import has_verb
from qmds_metrics.text.markers import expand_labels


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source.replace("'", "['’]"), re.IGNORECASE)


_GIVEN = r"(?:provided|given|retrieved|available|supplied|attached|above|cited|relevant)"
_NUMBERED = (
    r"(?:passage|doc(?:ument)?|source|context|excerpt|snippet|chunk)s?(?: id)?[ _]#?\d{1,3}\b"
)
_NUMBERS = rf"{_NUMBERED}(?:(?:,? and |, | & |[-–])(?:{_NUMBERED}|\d{{1,2}}\b(?![,.]?\d|%))){{0,9}}"
_TEXTS = r"(?:passages?|documents?|context|sources?|texts?|excerpts?|snippets?|search results?)"
_ANY_TEXTS = rf"(?:{_TEXTS}|information|articles?|materials?|content|data|knowledge base)"
_WHICH = (
    r"(?:(?:all|both|each|any|one|some) of )?(?:the|these|this|those|your|my|both|all(?: the)?)"
)
_COUNTED = r"(?:(?:first|second|third|last|other|two|three) )?"
_SOURCES = (
    rf"(?:(?:the )?(?:{_GIVEN} )?{_NUMBERS}|(?:(?:the )?information (?:{_GIVEN} )?(?:in|from) )?"
    rf"(?:(?:{_WHICH} )?{_COUNTED}(?:{_GIVEN} {_ANY_TEXTS}|{_ANY_TEXTS} (?:you )?{_GIVEN})"
    rf"|{_WHICH} {_COUNTED}(?:{_TEXTS}|article|knowledge base)|{_NUMBERS})|(?:the|this) information"
    r")\b(?! of\b)"
)
_ADVERB = r"(?:(?:also|further|both|all|only|then|\w{3,12}ly) ){0,2}"
_SAYS = (
    r"(?:(?:state|note|indicate|describe|advise|emphasi[sz]e)[sd]?|says?|said|impl(?:y|ies)"
    r"|(?:mention|suggest|explain|report|show|confirm|highlight|add|caution|warn|reveal|claim"
    r"|recommend)(?:s|ed)?|agrees?|specif(?:y|ies)|points? out|tells? us)"
)
_ACCORDING = (
    r"(?:according to|based (?:solely |only )?(?:up)?on|(?:as )?per"
    r"|(?:as )?(?:\w{3,12}ed|shown|seen) (?:in|by))"
)
_AS_IN = (
    r"(?:according to|based (?:solely |only )?on|as per|as (?:\w{3,12}ed|shown|seen) (?:in|by))"
)
_CONNECTIVE = (
    r"(?:in (?:summary|conclusion|short|brief|addition|general|other words|contrast|fact)|overall"
    r"|to (?:summari[sz]e|sum up|conclude|answer (?:your|the) question)|additionally|furthermore"
    r"|moreover|also|however|therefore|thus|hence|so|finally|lastly|next|then|similarly|likewise"
    r"|(?:first|second|third)(?:ly)?|consequently|for (?:example|instance)|on the other hand"
    r"|alternatively|nevertheless|nonetheless|ultimately|specifically|unfortunately|that said"
    r"|yes|no|sure|certainly|of course|absolutely|okay|well|as an ai(?: language model)?)"
)
_OPENING = _pattern(
    rf"{_CONNECTIVE}, |(?:step|tip) \d{{1,2}} ?[:.)–-] ?|{_NUMBERS}: "
    r"|(?:(?:short |final )?answer|note|summary|conclusion|tl;dr): "
    rf"|{_ACCORDING} {_SOURCES}[,:]? ?|(?:from|in|given) {_SOURCES}, |{_AS_IN}, "
    rf"|as {_SOURCES} {_ADVERB}{_SAYS}, |this (?:\w++ )?(?:is|can be) (?:found in|{_ACCORDING})"
    rf" {_SOURCES}, (?:which|where it) {_SAYS} that "
    rf"|{_SOURCES} {_ADVERB}(?:suggest|recommend|advise|mention)s? (?=\w{{2,12}}ing )"
    rf"|{_SOURCES} {_ADVERB}{_SAYS}(?: that\b,? ?|[:,] )|{_SAYS}(?<=s) that "
    r"|(?:it(?: is|'s) (?:also )?(?:important to note|worth (?:noting|mentioning)|stated|mentioned)"
    r"|it (?:can|should) be (?:inferred|concluded|noted)|(?:we|i) can (?:see|infer|conclude|say)"
    r"|(?:please )?(?:note|keep in mind)) that "
)
YES_OR_NO = _pattern(
    r"(?:(?:short |final )?answer: )?(yes|no)(?:, (?:i|you|he|she|it|we|they|there)"
    r" (?:is|are|was|were|do|does|did|has|have|had|can|could|will|would|should|may|must|won)"
    r"(?: ?not|n?'t)?)?[.!]?"
)
_SAID = _pattern(rf"{_SOURCES} {_ADVERB}{_SAYS} ")
_ATTRIBUTION = _pattern(
    rf", {_ACCORDING} {_SOURCES}(?:,|(?=[.;:!?]|$))| \({_ACCORDING} {_SOURCES}\)"
    rf"|(?<=:) {_ACCORDING} {_SOURCES},"
    rf"| {_AS_IN} {_SOURCES}(?=[.,;:!?]|$)| {_AS_IN} {_NUMBERS}|, {_AS_IN}(?=[.!?]|$)"
    rf"| (?:\w{{3,12}}ed )?in (?=passage){_NUMBERS}(?=[.,;:!?]|$)"
    rf"|(?<=:) {_SOURCES} {_ADVERB}{_SAYS} that\b"
)
_REFERENCE = _pattern(rf"\b{_NUMBERS}")
_PASSAGE = _pattern(rf"(?<!the )\b(?=passage){_NUMBERS}")

_NOT = r"(?: not|n't|not)"
_TELL = (
    r"(?:provid|mention|contain|includ|specif|say|stat|giv|address|discuss|cover|offer|explain"
    r"|describ|answer|indicat|detail|list|hav|tell|defin|clarif|identif|compar)\w{0,4}\b"
)
_KNOWLEDGE = r"(?:information|details?|answer|data|mention|context|instructions?|access|opinions?)"
_ABSTENTION = _pattern(
    rf"(?:{_SOURCES}|passages|context) {_ADVERB}(?:(?:do|does|did|can){_NOT} {_ADVERB}"
    rf"(?:(?:seem|appear) to )?{_TELL}|{_TELL} (?:no|nothing)\b|lacks?\b|fails? to {_TELL}"
    rf"|makes? no mention|(?:is|are)(?: silent| insufficient"
    rf"|{_NOT} (?:enough|sufficient|relevant)))"
    rf"|(?:none|neither) of {_SOURCES} {_ADVERB}{_TELL}"
    rf"|(?:i(?: am|'m)? |(?:it is )?(?=unable)|(?=cannot)){_ADVERB}"
    rf"(?:unable to|not able to|(?:can|could){_NOT}|can't|(?:was|am) (?:unable|not able) to"
    rf"|did{_NOT}) {_ADVERB}(?:answer|provide|find|determine|give|say|tell|help|assist|confirm"
    r"|predict|offer|locate|verify)\b"
    rf"|i (?:do{_NOT} (?:have|see)|have no|found no) (?:\S++ ){{0,4}}(?:{_KNOWLEDGE}|specific)"
    rf"|i do{_NOT} know|i(?: am|'m) not sure"
    rf"|(?:there (?:is|was) )?(?:insufficient|not enough) {_KNOWLEDGE}"
    rf"|no (?:\w++ )?{_KNOWLEDGE}(?: (?:is |was )?(?:{_GIVEN}|found))?[.!]?$"
    rf"|(?:the|this|your) question (?:cannot|can't) be answered"
    rf"|it is (?:not possible|impossible|difficult) to (?:{_TELL} (?:\w++ ){{0,2}})?answer"
)
_ABSENT = _pattern(
    rf"(?:\bnot|n't) {_ADVERB}(?:be )?(?:{_TELL}|found|available|clear|determined|possible to)"
    rf"|\bno (?:\w++ ){{0,2}}{_KNOWLEDGE}|\bunclear\b"
)
_IN_SOURCES = _pattern(rf"\b(?:in|from|by|within|based on|according to) {_SOURCES}")
_OF_SOURCES = _pattern(rf"(?:\w++,? )?{_SOURCES} (?!,)")
_ELLIPTIC = _pattern(rf"(?:it |they )?(?:do|does){_NOT} {_ADVERB}{_TELL}")

_COURTESY = _pattern(
    r"(?:sure(?: thing)?|certainly|of course|absolutely|okay|ok|hello|hi(?: there)?|good luck|enjoy"
    r"|(?:that's an? )?(?:great|good|excellent) question|you're welcome|happy \w+ing|thanks"
    r"|that's (?:it|all)|thank you|(?:i(?:'m| am) )?(?:sorry|afraid)|i apologi[sz]e)[.!,]*+$"
    r"|(?:i )?hope (?:this|that|it|these|you)\b"
    r"|(?:please )?(?:let me know|feel free to (?:ask|reach|let))"
    r"|(?:please )?(?:don't|do not) hesitate to (?:ask|reach|let)|thanks? (?:you )?for\b"
    r"|i(?:'d| would|'m| am|'ll| will)(?: be)? (?:happy|glad|here) to|i(?:'m| am) sorry (?:to|for)"
    r"|i apologi[sz]e for|i can (?:\w++ )?(?:help|answer|explain)"
    r"|let(?:'s| me| us) (?:explain|break|look|summari[sz]e|dive|go through)"
    r"|(?:if|should) you [^,]{0,100}, (?:please |just )?(?:let me know"
    r"|feel free to (?:ask|reach|let)|(?:don't|do not) hesitate to ask|ask\W*+$"
    r"|i(?:'d|'ll| can| would| will))"
    rf"|(?:please )?provide (?:me with )?(?:more|additional) {_KNOWLEDGE}"
)
# "Here is the bridge that fell in 1990." announces nothing more.
_ANNOUNCEMENT = _pattern(
    r"(?:here(?:'s| is| are)|(?:below|(?:the )?following) (?:is|are))\b"
    r"(?!.{0,200} (?:who|which|\d{4})\b.{0,200}\.$)"
)
POINTS_AHEAD = _pattern(
    r"\b(?:following|follows?|below|here(?:'s| is| are)|(?:these|the) (?:\w++ )?steps)\b"
)
"""Found in a lead-in that only points to what comes next."""
OPEN_ENDED = _pattern(
    r"\b(?:includ(?:e|es|ed|ing)|is|are|was|were|be|by|to|as|of|for|with|in|on|from|through|that"
    r"|can|may|should|must|will|ha(?:ve|s)|(?:involve|require|contain|provide)s?"
    r"|need|cause|offer|use|like|if|when|because|try)$"
)
"""Found in a lead-in that its items complete."""
POINTING_END = _pattern(
    r",? (?:including|such as|like|namely|as follows|(?:for|in|with|because of|due to|including)"
    r" (?:the following|these)(?: \w++){0,2})$"
)
"""The end of a lead-in that may have stated a fact first."""
FIGURE = _pattern(r"[$£€]\d|\d ?(?:%|percent|[mb]illion)|\d,\d{3}")
"""An amount, which no pleasantry or topic needs."""
TELLS = _pattern(rf"^did you know|{FIGURE.pattern}")
"""Found in a question that tells its reader something."""
CLAUSE_BREAK = _pattern(
    r"((?:[,;]|(?<=\w)(?= (?:but|and|because) ))"
    r" (?:(?:but|and|so|yet|however|although|though|as|because|since|therefore|while),? )?"
    r"|: | ?[—–] | - |—)"
)
"""Where one clause may end and another begin."""


def without_attributions(text: str) -> tuple[str, list[str]]:
    """Drop what says where a statement is from or how it follows, and return the labels cited."""
    start = 0
    while opening := _OPENING.match(text, start):
        start = opening.end()
    if (said := _SAID.match(text, start)) and has_verb(text[said.end() :]):
        start = said.end()
    dropped = [text[:start], *_ATTRIBUTION.findall(text, start)]
    references = [reference for each in dropped for reference in _REFERENCE.findall(each)]
    rest = _ATTRIBUTION.sub("", text[start:])
    # Elsewhere "source 3" or "document 12" may be about the world.
    references += _PASSAGE.findall(rest)
    # No document can entail its own number.
    rest = _PASSAGE.sub(_as_plain_text, rest)
    labels = [label for reference in references for label in expand_labels(reference)]
    return capitalized(rest) if start and not text[0].islower() else rest, labels


def capitalized(text: str) -> str:
    """Start a sentence with a capital, unless its first word is one such as "iPhone"."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


def abstains(clause: str, before: str = "") -> bool:
    """Tell whether a clause refuses, or says that the sources do not say.

    `before` is the start of its sentence, where "it" or a missing subject may be the sources.
    """
    clause = without_attributions(whole := clause.strip("()"))[0]
    if whole.endswith('."') and _IN_SOURCES.search(whole):
        clause = clause.strip('"')
    return bool(
        _ABSTENTION.match(clause)
        or (_ABSENT.search(clause) and _IN_SOURCES.search(whole) and _is_about_sources(clause))
        or (_ELLIPTIC.match(clause) and _OF_SOURCES.match(before))
    )


def is_courtesy(clause: str) -> bool:
    """Tell whether a clause is a greeting, an offer or an announcement of the answer."""
    return bool(_COURTESY.match(clause) or _ANNOUNCEMENT.match(clause)) and not FIGURE.search(
        clause
    )


def _as_plain_text(reference: re.Match[str]) -> str:
    name = "the texts" if len(expand_labels(reference[0])) > 1 else "the text"
    return name if reference.start() else name.capitalize()


def _is_about_sources(clause: str) -> bool:
    # "According to the passage, the mayor did not say" has lost its attribution by now.
    return bool(_IN_SOURCES.search(clause) or re.match(r"(?i)there (?:is|are) no|it is", clause))
