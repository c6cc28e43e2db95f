"""The words that stand around the names of a location, by their role. All are normalised keys."""

_ROLES = {
    "division": """county co cty counties parish province prov provinces state states department
        dept dpto depto district districts dist distt municipality municipalities region regions
        prefecture governorate oblast territory division subdistrict sub tehsil taluk taluka mandal
        upazila regency township twp borough commune canton lga vdc woreda block autonomous
        provincia estado edo departamento distrito municipio mpio mun munic municipalidad comuna
        regiao concelho comarca departement arrondissement wilaya kreis landkreis bezirk
        kabupaten kab kecamatan kec provinsi""",
    "town": """city town towns village villages hamlet suburb suburbs neighbourhood neighborhood
        settlement capital port harbour harbor anchorage roads area areas locality sector ward
        downtown centre barangay brgy sitio purok ciudad pueblo poblado aldea barrio colonia ejido
        vereda localidad cidade vila bairro povoado localidade ville quartier bourg stadt dorf desa
        dusun kampung kota""",
    "street": """street st road rd avenue ave av avda boulevard blvd drive dr lane ln highway hwy
        route rt rte way terrace trail expressway motorway freeway railway railroad bypass square
        calle avenida carretera camino paseo carrera rua rodovia estrada travessa rue chemin allee
        strasse str platz via viale piazza jalan jl""",
    "terrain": """river rivers creek cr stream lake lakes bay gulf sea strait mount mt mountain
        mountains mtn mts mtns hill hills peak range valley canyon cyn wash spring springs falls
        island islands isle desert forest park reserve refuge wilderness monument pass ridge butte
        beach coast dam rio arroyo quebrada lago laguna cerro sierra volcan valle isla playa parque
        reserva finca hacienda rancho serra morro ilha praia lagoa fazenda corrego mata riviere lac
        mont ile foret parc pulau gunung""",
    "institution": """university univ college institute institut instituto istituto school faculty
        hospital clinic laboratory lab center academy museum museo museu musee herbarium herbario
        garden gardens jardin jardim zoo universidad universidade universite universita universitat
        universiteit ministry bank company inc ltd gmbh foundation society council agency""",
    "inside": """in inside within at en em no na nos nas dans a au aux im di""",
    "of": """of de del do da dos das du des d von s""",
    "article": """the el la los las le les l o der die dem""",
    "side": """north south east west northern southern eastern western central northeastern
        northwestern southeastern southwestern northeast northwest southeast southwest upper lower
        remote rural coastal nearby norte sur sul este leste oeste nord sud est ouest""",
    "near": """near nr vicinity vic outside outskirts around off close beside environs cerca
        alrededores cercanias afueras proximo proxima prox perto arredores proximidades pres
        proximite abords bei nahe vicino dekat""",
    "between": """between entre zwischen tra antara""",
    "and": """and or y e et ou und dan""",
    "way": """to from towards toward via hacia para vers desde""",
}
ROLES = ("", *_ROLES)
#: A word that is listed under two roles has the first.
ROLE = {word: role for role, words in reversed(_ROLES.items()) for word in words.split()}
