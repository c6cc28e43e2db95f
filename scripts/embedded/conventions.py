"""Standard abbreviations and demonyms, which no package lists."""

from embedded.atlas import Atlas, km, split

#: Postal code: Associated Press, Government Printing Office and 19th-century forms; demonyms.
DIVISIONS = {
    "US": """
        AL: Ala.; Alabamian, Alabaman
        AK: Alas.; Alaskan
        AZ: Ariz., Ariz. Ter.; Arizonan
        AR: Ark.; Arkansan
        CA: Calif., Cal., Cali; Californian
        CO: Colo., Col., Colo. Ter.; Coloradan
        CT: Conn.; Connecticuter
        DE: Del.; Delawarean
        DC: D.C., Dist. of Col.;
        FL: Fla., Flor.; Floridian
        GA: Ga.; Georgian
        HI: ; Hawaiian
        ID: Ida., Idaho Ter.; Idahoan
        IL: Ill., Ills.; Illinoisan
        IN: Ind.; Hoosier, Indianan
        IA: Ia.; Iowan
        KS: Kan., Kans., Kas.; Kansan
        KY: Ky., Ken., Kent.; Kentuckian
        LA: La.; Louisianan, Louisianian
        ME: Me.; Mainer
        MD: Md.; Marylander
        MA: Mass.; Bay Stater
        MI: Mich.; Michigander, Michiganian
        MN: Minn.; Minnesotan
        MS: Miss.; Mississippian
        MO: Mo.; Missourian
        MT: Mont., Mont. Ter.; Montanan
        NE: Neb., Nebr., Nebr. Ter.; Nebraskan
        NV: Nev., Nev. Ter.; Nevadan
        NH: N.H.; New Hampshirite
        NJ: N.J.; New Jerseyan
        NM: N.M., N. Mex., New Mex.; New Mexican
        NY: N.Y., N. York; New Yorker
        NC: N.C., N. Car., N. Carolina; North Carolinian
        ND: N.D., N. Dak.; North Dakotan
        OH: O.; Ohioan
        OK: Okla., Ind. Ter., Ind. T.; Oklahoman
        OR: Ore., Oreg.; Oregonian
        PA: Pa., Penn., Penna.; Pennsylvanian
        RI: R.I.; Rhode Islander
        SC: S.C., S. Car., S. Carolina; South Carolinian
        SD: S.D., S. Dak., Dak. Ter., Dak.; South Dakotan
        TN: Tenn.; Tennessean
        TX: Tex.; Texan
        UT: Utah Ter.; Utahn
        VT: Vt.; Vermonter
        VA: Va.; Virginian
        WA: Wash., Wash. Ter.; Washingtonian
        WV: W.Va., W. Va., W. Virginia, West Va.; West Virginian
        WI: Wis., Wisc.; Wisconsinite
        WY: Wyo.; Wyomingite
    """,
    # These two go by GeoNames' codes.
    "CA": """
        01: AB, Alta.; Albertan
        02: BC, B.C.; British Columbian
        03: MB, Man.; Manitoban
        04: NB, N.B.; New Brunswicker
        05: NL, N.L., Nfld.; Newfoundlander
        07: NS, N.S.; Nova Scotian
        08: ON, Ont.; Ontarian
        09: PE, PEI, P.E.I.; Prince Edward Islander
        10: QC, Que., PQ; Quebecer, Quebecker, Quebecois
        11: SK, Sask.; Saskatchewanian
        12: YT, Y.T.; Yukoner
        13: NT, NWT, N.W.T.;
        14: NU, Nvt.;
    """,
    "AU": """
        01: ACT; Canberran
        02: NSW, N.S.W.;
        03: NT; Territorian
        04: QLD, Qld.; Queenslander
        05: SA; South Australian
        06: TAS, Tas.; Tasmanian
        07: VIC, Vic.; Victorian
        08: WA; Western Australian, West Australian
    """,
    "GB": """
        ENG: ; English, Englishman
        NIR: NI, N. Ireland; Northern Irish
        SCT: ; Scottish, Scot
        WLS: ; Welsh, Welshman
    """,
}

COUNTRIES = {
    "AE": ("UAE", "U.A.E."),
    "BA": ("BiH",),
    "CD": ("DRC", "DR Congo", "D.R. Congo"),
    "CF": ("CAR", "C.A.R."),
    "CN": ("PRC",),
    "GB": ("UK", "U.K.", "GB"),
    "HK": ("HK",),
    "KP": ("DPRK", "N. Korea"),
    "KR": ("ROK", "S. Korea"),
    "NZ": ("NZ",),
    "PG": ("PNG",),
    "PR": ("PR", "P.R."),
    "SA": ("KSA",),
    "US": ("US", "U.S.", "USA", "U.S.A."),
    "ZA": ("RSA", "SA", "S. Africa"),
}

#: Everyday and former English names and demonyms, which the sources lack or bury among others.
NICKNAMES = {
    "BS": "The Bahamas;",
    "CD": "Zaire, Congo-Kinshasa;",
    "CG": "Congo-Brazzaville;",
    "CZ": "Czech Republic; Czechs",
    "GB": "Britain; Brit, Briton",
    "GM": "The Gambia;",
    "NL": "The Netherlands, Holland;",
    "NZ": "; Kiwi",
    "PS": "Palestine, Palestinian Territories;",
    "TR": "Türkiye; Turk",
    "TW": "Republic of China; Taiwanese",
    "US": "America;",
    "ZW": "Rhodesia;",
}

#: Demonyms of continents and of the regions that span countries.
REGIONS = {
    "Africa": "African",
    "Antarctica": "Antarctic",
    "Asia": "Asian",
    "Central America": "Central American",
    "Europe": "European",
    "Middle East": "Middle Eastern",
    "North America": "North American",
    "Oceania": "Oceanian",
    "Scandinavia": "Scandinavian",
    "South America": "South American",
}


#: Where addresses and the news call a division by the end of its ISO code: "Londrina (PR)".
CODES_IN_USE = ("BR",)


def add_conventions(atlas: Atlas) -> None:
    for division in atlas.divisions.values():
        if division.country in CODES_IN_USE and division.iso_code:
            division.called(division.iso_code[3:], "pt", division.abbreviations)
    for country, table in DIVISIONS.items():
        for line in table.strip().splitlines():
            code, rest = line.strip().split(":")
            abbreviations, demonyms = rest.split(";")
            division = atlas.divisions[f"{country}.{code}"]
            division.abbreviations |= {*split(abbreviations), *[code] * (country == "US")}
            division.alternates -= division.abbreviations
            division.people(split(demonyms))
    for code, names in COUNTRIES.items():
        atlas.countries[code].abbreviations.update(names)
        atlas.countries[code].alternates.difference_update(names)
    for code, line in NICKNAMES.items():
        names, demonyms = map(split, line.split(";"))
        atlas.countries[code].also(names)
        atlas.countries[code].people(demonyms)
    named = atlas.by_name(alternates=True)
    for name, demonym in REGIONS.items():
        for region in [p for p in named[name.lower()] if p.feature in ("CONT", "RGN")][:1]:
            region.people([demonym])


def tidy(atlas: Atlas) -> None:
    """Remove what the sources say twice, or of the wrong place."""
    countries = [country for country in atlas.countries.values() if country.lat is not None]
    owners = {
        name: c for c in countries for name in (c.name, *(n for n in c.demonyms if c.name in n))
    }
    for country in countries:
        # "Taiwan" is no name of China, but "Dominican" and "Congolese" have two countries.
        country.alternates -= {
            n for n in country.alternates if owners.get(n, country) is not country
        }
    named = atlas.by_name(alternates=True)
    for region in [place for place in atlas.places.values() if place.feature == "RGN"]:
        for twin in named[region.name.lower()]:
            if twin.feature in ("ADM1", "ADM2") and km(twin, region) < 60:
                twin.demonyms |= region.demonyms
                del atlas.places[region.id]
                break
