"""The normalisers of CCNet and datatrove, and their perplexity, written plainly."""

import re
import unicodedata

WIDE = dict(zip("，。、„”“«»」「《》´∶：？！（）；–～’━〈〉【】％►", ',.,"""""""""\'::?!();-~\'-<>[]%-', strict=True))
WIDE |= {"—": " - ", "．": ". ", "…": "..."}


def without_accents(text):
    return "".join(each for each in unicodedata.normalize("NFD", text) if unicodedata.category(each) != "Mn")


def normalised(text, name):
    if name == "ccnet":
        text = re.sub(r"\d", "0", without_accents(text.strip().lower()))
    elif name == "datatrove":
        text = without_accents(re.sub(r"\d+([.,،٫⎖⎗⎘]\d+)?", "0", text.lower())).strip()
    else:
        return text.removesuffix("\n").removesuffix("\r")
    return re.sub("[\0-\x1f\x7f-\x9f]", "", "".join(WIDE.get(each, each) for each in text))


def perplexity(document, name, processor, model):
    """`model` scores pieces with spaces between them, as KenLM does."""
    line = " ".join(processor.encode(normalised(document, name), out_type=str))
    return round(10 ** (-model.score(line) / (len(line.split()) + 1)), 1)
