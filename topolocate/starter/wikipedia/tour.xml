<!-- A tour of the MediaWiki export format. A language model wrote these pages: they are not from Wikipedia. They have no ids, which the geo_tags of a real wiki would take for its own. -->
<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11" xml:lang="en">
  <siteinfo>
    <sitename>Tour</sitename>
    <case>first-letter</case>
    <namespaces>
      <namespace key="0" />
      <namespace key="1">Talk</namespace>
      <namespace key="6">File</namespace>
      <namespace key="14">Category</namespace>
    </namespaces>
  </siteinfo>
  <page>
    <title>Paris</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Paris''' ({{IPA|fr|paʁi}}) is the capital of [[France]], on the [[Seine]]. Fast trains run south to [[Lyon]] and [[Marseilles|Marseille]], and under the Channel to [[London]].&lt;ref&gt;Railway timetable.&lt;/ref&gt;

{{coord|48.85|2.35|display=title}}</text></revision>
  </page>
  <page>
    <title>Paris, Texas</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Paris
| coordinates = {{Coord|33|39|36|N|95|33|36|W|type:city|display=inline,title}}
}}
'''Paris''' is the seat of Lamar County, [[Texas]], about {{convert|100|mi|km}} northeast of [[Dallas]]. Its copy of the Eiffel Tower wears a red cowboy hat, unlike the one in [[Paris]].</text></revision>
  </page>
  <page>
    <title>France</title><ns>0</ns>
    <revision><text xml:space="preserve">'''France''' is a republic in western Europe. Its largest cities are [[Paris]], [[Marseille]] and [[Lyon]], and the Pyrenees divide it from [[Spain]].

{{Coord|46|0|N|2|0|E|display=t}}</text></revision>
  </page>
  <page>
    <title>Lyon</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Lyon
| latd = 45 | latm = 45 | latNS = N
| longd = 4 | longm = 51 | longEW = E
}}
'''Lyon''' stands where the Saône joins the Rhône, on the way from [[Paris]] to [[Marseille]]. It was long the centre of the [[France|French]] silk trade.</text></revision>
  </page>
  <page>
    <title>Marseille</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Marseille
| coordinates = {{coord|43.3|N|5.38|E}}
}}
'''Marseille''' is the chief Mediterranean port of [[France]]. After the Suez Canal opened, its steamers called at [[Alexandria]] and went on to [[Bombay]].</text></revision>
  </page>
  <page>
    <title>Texas</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox place
| name = Texas
| latitude = 31.25
| longitude = -99.25
}}
'''Texas''' is a state on the Gulf of Mexico. [[Houston]] and [[Dallas]] anchor its largest urban areas, and cotton built smaller towns such as [[Paris, Texas|Paris]].</text></revision>
  </page>
  <page>
    <title>Dallas</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Dallas''' grew at a railway crossing in northern [[Texas]]. Highways lead south to [[Houston]] and northeast to [[Paris, Texas|Paris]], near the Red River.

{{coord|32.78|-96.81|display=title}}</text></revision>
  </page>
  <page>
    <title>Houston</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Houston
| coordinates = {{Coord|29|45|36|N|95|21|36|W|type:city|display=inline,title}}
}}
'''Houston''' is the largest city in [[Texas]]. A ship channel joins it to the sea, and Interstate 45 to [[Dallas]].</text></revision>
  </page>
  <page>
    <title>London</title><ns>0</ns>
    <revision><text xml:space="preserve">'''London''' is the capital of [[England]], on the Thames. The university towns of [[Oxford]] and [[Cambridge]] are each about an hour away by train, and [[Birmingham]] a little more.

== Namesakes ==
Settlers gave the name to [[London, Ontario|London]] in [[Canada]], and called its river the Thames too.

{{Coord|51|31|N|0|8|W|display=t}}</text></revision>
  </page>
  <page>
    <title>London, Ontario</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = London
| latd = 42 | latm = 59 | latNS = N
| longd = 81 | longm = 14 | longEW = W
}}
'''London''' is a city in southwestern [[Ontario]], [[Canada]], about halfway between [[Toronto]] and Detroit.</text></revision>
  </page>
  <page>
    <title>England</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = England
| coordinates = {{coord|52.16|N|0.7|W}}
}}
'''England''' is the most populous part of the United Kingdom. [[London]] and [[Birmingham]] are its largest cities, and [[Oxford]] and [[Cambridge]] have its oldest universities.</text></revision>
  </page>
  <page>
    <title>Cambridge</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox place
| name = Cambridge
| latitude = 52.2
| longitude = 0.12
}}
'''Cambridge''' lies on the River Cam in the east of [[England]], north of [[London]]. Scholars who had left [[Oxford]] founded its university.</text></revision>
  </page>
  <page>
    <title>Cambridge, Massachusetts</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Cambridge''' faces [[Boston]] across the Charles River in [[Massachusetts]]. The home of Harvard, it was named after [[Cambridge]] in [[England]].

{{coord|42.38|-71.11|display=title}}</text></revision>
  </page>
  <page>
    <title>Oxford</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Oxford
| coordinates = {{Coord|51|45|0|N|1|15|36|W|type:city|display=inline,title}}
}}
'''Oxford''' is a city on the upper Thames between [[London]] and [[Birmingham]]. Its rowers race those of [[Cambridge]] each spring.</text></revision>
  </page>
  <page>
    <title>Birmingham</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Birmingham''' is a city in the Midlands of [[England]]. Canals carried its metal goods to [[London]], and its fame gave a name to [[Birmingham, Alabama|Birmingham]] in [[Alabama]].

{{Coord|52|29|N|1|54|W|display=t}}</text></revision>
  </page>
  <page>
    <title>Birmingham, Alabama</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Birmingham
| latd = 33 | latm = 31 | latNS = N
| longd = 86 | longm = 48 | longEW = W
}}
'''Birmingham''' was founded in 1871 beside the coal and iron ore of central [[Alabama]]. It lies north of [[Montgomery, Alabama|Montgomery]] and west of [[Atlanta]].</text></revision>
  </page>
  <page>
    <title>Alabama</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Alabama
| coordinates = {{coord|32.75|N|86.75|W}}
}}
'''Alabama''' is a southern state, west of [[Georgia (U.S. state)|Georgia]]. Its capital is [[Montgomery, Alabama|Montgomery]], and its steel was made in [[Birmingham, Alabama|Birmingham]].</text></revision>
  </page>
  <page>
    <title>Montgomery, Alabama</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox place
| name = Montgomery
| latitude = 32.37
| longitude = -86.3
}}
'''Montgomery''' is the capital of [[Alabama]]. The Confederate government sat there in 1861 before it moved to [[Richmond, Virginia|Richmond]].</text></revision>
  </page>
  <page>
    <title>Georgia (U.S. state)</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Georgia''' is a state between [[Alabama]] and the Atlantic. [[Atlanta]] is its capital, and its university is at [[Athens, Georgia|Athens]].

{{coord|32.75|-83.5|display=title}}</text></revision>
  </page>
  <page>
    <title>Georgia (country)</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Georgia
| coordinates = {{Coord|42|0|0|N|43|30|0|E|type:city|display=inline,title}}
}}
'''Georgia''' is a country in the Caucasus, north of Armenia. A railway joins its capital, [[Tbilisi]], to the coast of the Black Sea.</text></revision>
  </page>
  <page>
    <title>Tbilisi</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Tbilisi''', once known abroad as [[Tiflis]], is the capital of [[Georgia (country)|Georgia]]. It is a sister city of [[Atlanta]], the capital of the other [[Georgia (U.S. state)|Georgia]].

{{Coord|41|41|N|44|50|E|display=t}}</text></revision>
  </page>
  <page>
    <title>Atlanta</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Atlanta
| latd = 33 | latm = 45 | latNS = N
| longd = 84 | longm = 23 | longEW = W
}}
'''Atlanta''' began as the end of a railway line in northern [[Georgia (U.S. state)|Georgia]]. Roads run east to [[Athens, Georgia|Athens]] and west to [[Birmingham, Alabama|Birmingham]] and [[Montgomery, Alabama|Montgomery]].</text></revision>
  </page>
  <page>
    <title>Athens</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Athens
| coordinates = {{coord|37.98|N|23.73|E}}
}}
[[File:Acropolis.jpg|thumb|The Acropolis, seen from [[Piraeus]]]]
'''Athens''' is the capital of [[Greece]]. In antiquity its place as the seat of learning passed to [[Alexandria]] in [[Egypt]].</text></revision>
  </page>
  <page>
    <title>Athens, Georgia</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox place
| name = Athens
| latitude = 33.96
| longitude = -83.38
}}
'''Athens''' is a college town in [[Georgia (U.S. state)|Georgia]], {{convert|70|mi|km}} from [[Atlanta]]. Its founders named it for the [[Athens]] of Plato.</text></revision>
  </page>
  <page>
    <title>Greece</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Greece''' is a country of mountains and islands, governed from [[Athens]]. South across the sea lie [[Libya]] and [[Egypt]].

{{coord|39.0|22.0|display=title}}</text></revision>
  </page>
  <page>
    <title>Egypt</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Egypt
| coordinates = {{Coord|27|0|0|N|30|0|0|E|type:city|display=inline,title}}
}}
'''Egypt''' borders [[Libya]] on the west. Most of its people live along the Nile, above all in [[Cairo]], and in the port of [[Alexandria]].</text></revision>
  </page>
  <page>
    <title>Cairo</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Cairo''' stands at the head of the Nile delta, and is the capital of [[Egypt]]. Africa's first railway linked it with [[Alexandria]].

{{Coord|30|4|N|31|15|E|display=t}}</text></revision>
  </page>
  <page>
    <title>Alexandria</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Alexandria
| latd = 31 | latm = 12 | latNS = N
| longd = 29 | longm = 55 | longEW = E
}}
'''Alexandria''' is the main port of [[Egypt]], northwest of [[Cairo]]. The coast road leads west from it into [[Libya]], and at last to [[Tripoli, Libya|Tripoli]].</text></revision>
  </page>
  <page>
    <title>Alexandria, Virginia</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Alexandria
| coordinates = {{coord|38.8|N|77.05|W}}
}}
'''Alexandria''' is an old tobacco port on the Potomac, just below [[Washington, D.C.|Washington]]. Trains stop there on the way to [[Richmond, Virginia|Richmond]].</text></revision>
  </page>
  <page>
    <title>Washington, D.C.</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox place
| name = Washington
| latitude = 38.9
| longitude = -77.04
}}
'''Washington''' is the capital of the United States. Until 1847 its district took in [[Alexandria, Virginia|Alexandria]], across the river.</text></revision>
  </page>
  <page>
    <title>Richmond, Virginia</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Richmond''' is the capital of Virginia, on the James River. It lies about {{convert|100|mi|km}} south of [[Washington DC|Washington]] and [[Alexandria, Virginia|Alexandria]].

{{coord|37.55|-77.46|display=title}}</text></revision>
  </page>
  <page>
    <title>Libya</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Libya
| coordinates = {{Coord|28|0|0|N|17|0|0|E|type:city|display=inline,title}}
}}
'''Libya''' is a country of North Africa, west of [[Egypt]]. Most of it is desert, and its capital, [[Tripoli, Libya|Tripoli]], is on the coast.</text></revision>
  </page>
  <page>
    <title>Tripoli, Libya</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Tripoli''' is the capital of [[Libya]]. In Arabic it is called the western one, to tell it from [[Tripoli, Lebanon|Tripoli]] north of [[Beirut]].

{{Coord|32|53|N|13|11|E|display=t}}</text></revision>
  </page>
  <page>
    <title>Tripoli, Lebanon</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Tripoli
| latd = 34 | latm = 26 | latNS = N
| longd = 35 | longm = 50 | longEW = E
}}
'''Tripoli''' is the second city of Lebanon, up the coast from [[Beirut]]. It is known for its citadel and its soap.</text></revision>
  </page>
  <page>
    <title>Beirut</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Beirut
| coordinates = {{coord|33.89|N|35.5|E}}
}}
'''Beirut''' is the capital of Lebanon. The coastal highway runs north from it to [[Tripoli, Lebanon|Tripoli]], and steamers once sailed to [[Alexandria]] and [[Marseille]].</text></revision>
  </page>
  <page>
    <title>Boston</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox place
| name = Boston
| latitude = 42.36
| longitude = -71.06
}}
'''Boston''' is the capital of [[Massachusetts]]. Bridges lead to [[Cambridge, Massachusetts|Cambridge]], and trains run west to [[Springfield, Massachusetts|Springfield]] and north to [[Portland, Maine|Portland]].</text></revision>
  </page>
  <page>
    <title>Massachusetts</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Massachusetts''' is a state of New England, to which [[Maine]] belonged until 1820. Its cities include [[Boston]], [[Springfield, Massachusetts|Springfield]] and [[Cambridge, Massachusetts|Cambridge]].

{{coord|42.37|-71.11|display=title}}</text></revision>
  </page>
  <page>
    <title>Springfield, Massachusetts</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Springfield
| coordinates = {{Coord|42|6|0|N|72|35|24|W|type:city|display=inline,title}}
}}
'''Springfield''' is a city on the Connecticut River in [[Massachusetts]], west of [[Boston]]. Basketball was first played there.</text></revision>
  </page>
  <page>
    <title>Springfield, Illinois</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Springfield''' is the capital of Illinois, on the road from [[Chicago]] to [[Saint Louis|St. Louis]]. Abraham Lincoln left it for [[Washington, D.C.|Washington]] in 1861.

{{Coord|39|48|N|89|38|W|display=t}}</text></revision>
  </page>
  <page>
    <title>Springfield, Missouri</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Springfield
| latd = 37 | latm = 13 | latNS = N
| longd = 93 | longm = 18 | longEW = W
}}
'''Springfield''' is the largest city of the Missouri Ozarks. Route 66 reached it from [[Chicago]] by way of another [[Springfield, Illinois|Springfield]] and [[St. Louis]].</text></revision>
  </page>
  <page>
    <title>Chicago</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Chicago
| coordinates = {{coord|41.85|N|87.65|W}}
}}
'''Chicago''' is a city on Lake Michigan. Its railways fan out to [[St. Louis]], [[Boston]] and [[Portland, Oregon|Portland]] in [[Oregon]], though its state is governed from [[Springfield, Illinois|Springfield]].</text></revision>
  </page>
  <page>
    <title>St. Louis</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox place
| name = St. Louis
| latitude = 38.63
| longitude = -90.2
}}
'''St. Louis''' is a port on the Mississippi, and an old rival of [[Chicago]]. Interstate 44 leads from it into the Ozarks and to [[Springfield, Missouri|Springfield]].</text></revision>
  </page>
  <page>
    <title>Maine</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Maine''' is a forested state that borders [[Canada]]. Its largest city is [[Portland, Maine|Portland]], two hours by road from [[Boston]].

{{coord|45.5|-69.25|display=title}}</text></revision>
  </page>
  <page>
    <title>Portland, Maine</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Portland
| coordinates = {{Coord|43|39|36|N|70|15|36|W|type:city|display=inline,title}}
}}
'''Portland''' is a harbour city on Casco Bay in [[Maine]]. It once served as a winter port for [[Canada]].</text></revision>
  </page>
  <page>
    <title>Portland, Oregon</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Portland''' is the largest city in [[Oregon]]. Its founders tossed a coin to name it either after [[Boston]] or after [[Portland, Maine|Portland]] in [[Maine]].

{{Coord|45|31|N|122|41|W|display=t}}</text></revision>
  </page>
  <page>
    <title>Oregon</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Oregon
| latd = 44 | latm = 0 | latNS = N
| longd = 120 | longm = 30 | longEW = W
}}
'''Oregon''' is a state on the Pacific coast. The Willamette flows north through its farmland to [[Portland, Oregon|Portland]].</text></revision>
  </page>
  <page>
    <title>Canada</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Canada
| coordinates = {{coord|60.11|N|113.64|W}}
}}
'''Canada''' reaches from the Atlantic to the Pacific. Its most populous province is [[Ontario]], and its largest city is [[Toronto]].</text></revision>
  </page>
  <page>
    <title>Ontario</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox place
| name = Ontario
| latitude = 49.25
| longitude = -84.5
}}
'''Ontario''' is a province of [[Canada]]. Most of its people live near the Great Lakes, in [[Toronto]], Hamilton and [[London, Ontario|London]].</text></revision>
  </page>
  <page>
    <title>Toronto</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Toronto''' is the capital of [[Ontario]]. Highway 401 runs west from it past [[London, Ontario|London]] to the border.

{{coord|43.71|-79.4|display=title}}</text></revision>
  </page>
  <page>
    <title>Spain</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Spain
| coordinates = {{Coord|40|0|0|N|4|0|0|W|type:city|display=inline,title}}
}}
'''Spain''' lies southwest of [[France]]. Its settlers founded [[Santiago]] in Chile, and took the name of [[Córdoba, Spain|Córdoba]] to South America.</text></revision>
  </page>
  <page>
    <title>Córdoba, Spain</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Córdoba''' is a city on the Guadalquivir in southern [[Spain]]. Its caliphs were the rivals of those in [[Cairo]].

{{Coord|37|53|N|4|46|W|display=t}}</text></revision>
  </page>
  <page>
    <title>Córdoba, Argentina</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Córdoba
| latd = 31 | latm = 25 | latNS = S
| longd = 64 | longm = 11 | longEW = W
}}
'''Córdoba''' is the second city of Argentina, northwest of [[Buenos Aires]]. It was founded in 1573 and named after [[Córdoba, Spain|Córdoba]] in Andalusia.</text></revision>
  </page>
  <page>
    <title>Buenos Aires</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox settlement
| name = Buenos Aires
| coordinates = {{coord|34.61|S|58.38|W}}
}}
'''Buenos Aires''' is the capital of Argentina. Roads cross the pampas from it to [[Córdoba, Argentina|Córdoba]], and over the Andes to [[Santiago de Chile|Santiago]].</text></revision>
  </page>
  <page>
    <title>Santiago</title><ns>0</ns>
    <revision><text xml:space="preserve">{{Infobox place
| name = Santiago
| latitude = -33.46
| longitude = -70.65
}}
'''Santiago''' is the capital of Chile. Flights cross the Andes from it to [[Córdoba, Argentina|Córdoba]] and [[Buenos Aires]].</text></revision>
  </page>
  <page>
    <title>Mumbai</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Mumbai''' is a port on the west coast of India. Mail from [[London]] once came to it through [[Marseille]] and [[Egypt]].

{{coord|19.07|72.88|display=title}}</text></revision>
  </page>
  <page>
    <title>Tycho (crater)</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Tycho''' is a young crater on the Moon, whose bright rays can be seen through binoculars.

{{coord|43.31|S|11.36|W|globe:moon|display=title}}</text></revision>
  </page>
  <page>
    <title>Route 66</title><ns>0</ns>
    <revision><text xml:space="preserve">'''Route 66''' was a highway that began in [[Chicago]], at {{coord|41.878|-87.624|display=inline}} by the lake, and ran to California.

== Cities ==
* [[Springfield, Illinois]]
* [[St. Louis]]
* [[Springfield, Missouri]]</text></revision>
  </page>
  <page>
    <title>Talk:Paris</title><ns>1</ns>
    <revision><text xml:space="preserve">Should this page mention [[Paris, Texas]]?</text></revision>
  </page>
  <page>
    <title>Marseilles</title><ns>0</ns><redirect title="Marseille" />
    <revision><text xml:space="preserve">#REDIRECT [[Marseille]]</text></revision>
  </page>
  <page>
    <title>Bombay</title><ns>0</ns><redirect title="Mumbai" />
    <revision><text xml:space="preserve">#REDIRECT [[Mumbai]]</text></revision>
  </page>
  <page>
    <title>Tiflis</title><ns>0</ns><redirect title="Tbilisi" />
    <revision><text xml:space="preserve">#REDIRECT [[Tbilisi]]</text></revision>
  </page>
  <page>
    <title>Washington DC</title><ns>0</ns><redirect title="Washington, D.C." />
    <revision><text xml:space="preserve">#REDIRECT [[Washington, D.C.]]</text></revision>
  </page>
  <page>
    <title>Saint Louis</title><ns>0</ns><redirect title="St. Louis" />
    <revision><text xml:space="preserve">#REDIRECT [[St. Louis]]</text></revision>
  </page>
  <page>
    <title>Santiago de Chile</title><ns>0</ns><redirect title="Santiago" />
    <revision><text xml:space="preserve">#REDIRECT [[Santiago]]</text></revision>
  </page>
</mediawiki>
