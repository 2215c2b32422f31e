package workload

import "strings"

// words are common enough to be one token in most vocabularies. Their order is part of every seeded prompt.
var words = strings.Fields(`
the and of to in is it for on with as at by from that this be are was have not or an but all can will one new more time
year people way day man thing life child world school state family student group country problem hand part place case
week company system program question work government number night point home water room mother area money story fact
month lot right study book eye job word business issue side kind head house service friend father power hour game line
end member law car city community name president team minute idea body information back parent face level office door
health person art war history party result change morning reason research girl moment air teacher force education foot
boy age policy process music market sense nation plan college interest death experience effect use class control care
field development role effort rate heart show leader light voice wife police mind price report decision son view town
road arm difference value building action model season society tax director position player record paper space ground
form event official matter center site project activity star table need court oil situation cost industry figure street
image phone data picture practice piece land product doctor wall patient worker news test movie north love support
technology step baby computer type attention film tree source organization hair window evidence population energy good
first last long great little own other old big high different small large next early young important few public bad same
able free sure better best true whole real full special easy clear recent certain open red likely short single medical
current wrong private past foreign fine common poor natural similar hot dead central happy serious ready simple left
physical general blue dark close legal cold final main green nice huge popular traditional wide deep heavy fresh safe
quiet rich soft warm strong white black brown bright sharp thin thick clean dry fast slow sweet wild say get make go
know take see come think look want give find tell ask seem feel try leave call keep let begin help talk turn start hear
play run move like live believe hold bring happen write provide sit stand lose pay meet include continue set learn lead
understand watch follow stop create speak read allow add spend grow walk win offer remember consider appear buy wait
serve send expect build stay fall cut reach remain suggest raise pass sell require decide pull return explain hope carry
break receive agree hit produce eat cover catch draw choose cause listen plant throw fill drop push sing river garden
bridge island forest mountain valley ocean stone glass metal wood coffee bread milk sugar salt apple horse bird fish dog
cat train ship boat plane engine wheel machine kitchen floor chair bed box bag letter page map key ring clock summer
winter spring rain snow wind fire earth moon sun sky cloud farm village church hotel station library museum bank store
park beach lake hill path corner circle square color sound shape size weight speed distance method pattern theory signal
memory language culture science nature future design quality surface material structure network answer example purpose
always never often again still also just only very here there now then today soon later together almost enough perhaps
rather quite already once away around above below before after under over between through during without within
`)
