"""How other toolkits spell the markers, in tables of counts and in ARPA files."""

# By ngramc's spelling: those of CMU's toolkit and Web 1T, of HTK, and of Google Books.
OTHER_SPELLINGS = {
    "<unk>": ("<UNK>", "!!UNK"),
    "<s>": ("<S>", "!ENTER", "!SENT_START", "_START_"),
    "</s>": ("</S>", "!EXIT", "!SENT_END", "_END_"),
}
