"""Abbreviations that a capital or a number may follow within a sentence. No others matter to the splitter."""

import re
from functools import cache
from typing import NamedTuple

from .._runtime.errors import Message, Option


class Abbreviations(NamedTuple):
    code: str
    before_anything: frozenset[str]  # Mr. Smith
    before_numbers: frozenset[str]  # No. 5, but "He said no. Then he left."


# A language's names, and its two lists. An entry also stands for itself capitalised, and in capitals.
_EVERYWHERE = ("mr mrs Ms dr prof St Mme Mlle MM vs cf", "no nr vol pp fig ca art tel etc")
_LANGUAGES = {
    "en eng english": (
        "Messrs Mmes Rev Revd Hon Fr Sr Gen Col Maj Capt Lt Lieut Sgt Cpl Pvt Adm Cmdr Gov Sen Rep Pres Supt Insp "
        "Mt Ft Wm Chas Thos Geo Jas viz",
        "nos vols figs ch chap sec sect eq eqs ed op para pt ref approx est ext al inc ltd co corp jr "
        "jan feb mar apr jun jul aug sep sept oct nov dec",
    ),
    "de deu ger german": (
        "Hr Hrn Fr Frl Dipl Ing med phil jur hl bzw vgl ca sog ggf evtl inkl exkl zzgl bspw geb gest verh ehem engl "
        "franz frz lat griech dt kath ev Mio Mrd Tsd Hrsg Str Co",
        "Abs Abb Bd Kap Tab Ziff Anm Aufl Jh usw Jan Feb Apr Aug Sep Sept Okt Nov Dez",
    ),
    "fr fra fre french": ("Mmes Mlles Mgr Me Pr Ste av apr bd ex", "chap éd env janv févr avr juil sept oct nov déc"),
    "es spa spanish": ("sr sra srta sres dra Dña Ud Uds Vd Vds Lic Ing Gral Sto Sta Av Avda ej EE", "pág núm cap"),
    "ca cat catalan": ("sr sra srta dra Mn Sta Av ex", "pàg núm cap"),
    "pt por portuguese": ("sr sra srta dra profa eng Exmo Exma Sto Sta Av ex", "pág núm cap séc"),
    "it ita italian": ("sig sigg dott avv ing arch geom rag on mons egr gent cfr es", "pag cap sec"),
    "ro ron rum romanian": ("dl dna dra ing str sf bd ex", "pag cap sec"),
    "nl nld dut dutch": ("dhr mevr mw drs ir ing ds bijv bv resp vgl zgn incl", "blz hfst"),
    "da dan danish": ("hr fr frk Skt jf fx ca pga inkl", "kl kr kap"),
    "no nb nn nor nob nno norwegian": ("hr fr frk jf ca pga inkl", "kl kr kap"),
    "sv swe swedish": ("hr fr jfr resp inkl", "kl kr kap"),
    "fi fin finnish": ("esim mm ks vrt ns tri", "klo nro"),
    "pl pol polish": ("inż mgr hab doc ks św gen płk ul al pl im np tzw tj zob por woj", "str godz ok ust poz"),
    "cs ces cze czech": ("Ing Mgr Bc MUDr JUDr PhDr RNDr doc sv ul nám např tzv tj resp", "str odst"),
    "sk slk slo slovak": ("Ing Mgr Bc MUDr JUDr PhDr RNDr doc sv ul nám napr tzv tj resp", "str ods"),
    "hu hun hungarian": ("id ifj özv pl ill ún", "kb"),
    "tr tur turkish": ("Doç Yrd Av Sn Hz bkz örn", "Cad Sok"),
    "el ell gre greek": ("κα κος Δρ Αγ βλ καθ", "σελ αρ"),
    "ru rus russian": (
        "тов гр гг проф акад доц ген кн св ул пер просп пл пос дер оз им см ср напр англ франц нем лат греч",
        "стр рис табл гл ст кв тел ок тыс млн млрд руб коп",
    ),
    "uk ukr ukrainian": ("тов проф акад доц св вул пров просп пл ім див напр англ лат", "стор рис табл ст тис млн грн"),
    "bg bul bulgarian": ("проф акад доц инж ген св ул бул пл гр вж напр", "стр фиг чл ал"),
    "kk kaz kazakh": ("проф акад доц", "млн млрд"),
    "hi hin hindi mr mar marathi": ("डॉ प्रो श्री पं", "रु"),
    "zh zho chi chinese": ("", ""),
    "ja jpn japanese": ("", ""),
}


@cache
def abbreviations_of(language: str) -> Abbreviations:
    """From a code such as "de", "DE" or "de-DE", or an English name. Other languages get only the common lists."""
    name = re.split("[-_]", str(language).strip().lower())[0]
    names = next((names for names in _LANGUAGES if name in names.split()), name)
    if not isinstance(language, str) or not (names in _LANGUAGES or re.fullmatch("[a-z]{2,3}", name)):
        raise ValueError(Message(f"unknown language {language!r}; pass its code, as in ", Option("language", "de")))
    own = _LANGUAGES.get(names, ("", ""))
    return Abbreviations(names.split()[0], _forms(_EVERYWHERE[0], own[0]), _forms(_EVERYWHERE[1], own[1]))


def _forms(common: str, own: str) -> frozenset[str]:
    words = f"{common} {own}".split()
    return frozenset(form for word in words for form in (word, word[0].upper() + word[1:], word.upper()))
