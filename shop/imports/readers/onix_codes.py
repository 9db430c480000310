"""The tags and codes of ONIX for Books (EDItEUR) that the reader needs."""

from shop.catalogue.models import EditionFormat, Role


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.replace("_", " ").split("=") for pair in text.split())


# A composite's short tag is its name in lower case, so all names are compared in lower case.
# Where 2.1 names an element otherwise, it gets the name that it has in 3.0.
NAMES = _pairs("""
    a002=notificationtype b003=publicationdate b004=isbn b005=ean13 b012=productform
    b018=titleofseries b019=numberwithinseries b028=distinctivetitle b029=subtitle
    b030=titleprefix b031=titlewithoutprefix b034=sequencenumber b035=contributorrole
    b036=personname b037=personnameinverted b039=namesbeforekey b040=keynames
    b041=namesafterkey b047=corporatename b059=languageoftext b061=numberofpages
    b064=basicmainsubject b067=subjectschemeidentifier b069=subjectcode b070=subjectheadingtext
    b079=imprintname b081=publishername b086=announcementdate b191=subjectschemeidentifier
    b202=titletype b203=titletext b218=extenttype b219=extentvalue b220=extentunit
    b221=productidtype b244=idvalue b247=prefixtokey b248=suffixtokey b251=countrycode
    b252=languagecode b253=languagerole b291=publishingrole b306=date b394=publishingstatus
    c093=measuretype c094=measurement c095=measureunitcode d100=annotation d101=maindescription
    d102=texttypecode d104=text f113=coverimagelink f114=mediafiletypecode f117=mediafilelink
    h208=productrelationcode j143=onsaledate j148=pricetype j151=priceamount j152=currencycode
    j161=priceeffectivefrom j162=priceeffectiveuntil j261=pricequalifier
    j263=minimumorderquantity m185=defaultpricetype m186=defaultcurrencycode
    x310=defaultpricetype x315=measuretype x329=collectiontype x409=titleelementlevel
    x410=partnumber x426=texttype x427=contentaudience x435=resourcelink x436=resourcecontenttype
    x448=publishingdaterole x449=countriesincluded x451=countriesexcluded x454=workrelationcode
    x455=productrelationcode x461=supplydaterole x462=pricetype x476=pricedaterole
    x481=collectionsequencenumber j141=availabilitycode j396=productavailability
    j408=marketdaterole x429=contentdaterole
    defaultpricetypecode=defaultpricetype mainsubjectschemeidentifier=subjectschemeidentifier
    measuretypecode=measuretype pricetypecode=pricetype relationcode=productrelationcode
""")

# List 1
PARTIAL, DELETE, TESTS = "04", "05", {"88", "89"}
# List 5: ISBN-13, GTIN-13, ISBN-10
ISBN_TYPES = ("15", "03", "02")
# List 17
ROLES = {
    **dict.fromkeys(["A01", "A02", "A03", "A09", "A14", "A38"], Role.AUTHOR),
    **dict.fromkeys(["A07", "A12", "A35", "A40"], Role.ILLUSTRATOR),
    **dict.fromkeys(["A08", "A13"], Role.PHOTOGRAPHER),
    **dict.fromkeys(["A15", "A16", "A23"], Role.FOREWORD),
    **dict.fromkeys(["A19", "A22"], Role.AFTERWORD),
    **dict.fromkeys(["A24", "A29"], Role.INTRODUCTION),
    **dict.fromkeys(["B01", "B02", "B11", "B13", "C01", "C02"], Role.EDITOR),
    **dict.fromkeys(["B06", "B08", "B10"], Role.TRANSLATOR),
    **dict.fromkeys(["E03", "E07"], Role.NARRATOR),
}
# Lists 150 and 7, by code or else by its first letter. Any other is other goods.
FORMS: dict[str, str] = {
    **dict.fromkeys(["BB", "BG"], EditionFormat.HARDBACK),
    "BC": EditionFormat.PAPERBACK,
    **dict.fromkeys(["B", "0"], ""),  # A book, in a binding that the shop may know better.
    **dict.fromkeys(["DG", "DH", "E"], EditionFormat.EBOOK),
}
# List 51: another format, the print book of an e-book, and the e-book of a print book
SAME_WORK = {"06", "13", "27"}
# List 58. A supplier's net price is none of these.
PRICES_WITH_TAX = {"02", "04", "22", "24", "34", "42"}
PRICES_WITHOUT_TAX = {"01", "03", "21", "23", "31", "33", "41"}
# List 59: prices that anyone may pay
OPEN_PRICES = {"", "00", "05"}
# List 64: cancelled, postponed, withdrawn or recalled
NOT_TO_BE_SOLD = {"01", "03", "11", "12", "15", "16", "17"}
# List 154: anyone, or buyers
OPEN_AUDIENCES = {"00", "03"}
# List 27: BISAC, BIC, keywords, Thema. The headings of others are rarely fit to be tags.
BISAC, SUBJECT_SCHEMES = "10", {"10", "12", "20", "24", "26", "93"}
THEMA_AND_BIC = {"12", "93"}
# Most feeds give a subject's code alone. Its start names the broad subject.
BISAC_SUBJECTS = _pairs("""
    ANT=antiques ARC=architecture ART=art BIB=bibles BIO=biography BUS=business CGN=comics
    CKB=cooking COM=computers CRA=crafts DES=design DRA=drama EDU=education FAM=family
    FIC=fiction FOR=languages GAM=games GAR=gardening HEA=health HIS=history HOM=home HUM=humour
    JNF=children's JUV=children's LAN=language LAW=law LCO=essays LIT=literary_criticism
    MAT=mathematics MED=medicine MUS=music NAT=nature OCC=spirituality PER=performing_arts
    PET=pets PHI=philosophy PHO=photography POE=poetry POL=politics PSY=psychology REF=reference
    REL=religion SCI=science SEL=self-help SOC=society SPO=sport STU=study_aids TEC=technology
    TRA=transport TRU=true_crime TRV=travel YAF=young_adult YAN=young_adult
    FIC009=fantasy FIC014=historical_fiction FIC015=horror FIC022=mystery FIC027=romance
    FIC028=science_fiction FIC031=thriller
""")
THEMA_SUBJECTS = _pairs("""
    A=art C=language DC=poetry DD=drama DS=literary_criticism F=fiction FF=mystery FH=thriller
    FK=horror FL=science_fiction FM=fantasy FR=romance FV=historical_fiction G=reference
    J=society K=business L=law M=medicine P=science S=sport T=technology U=computers WB=cooking
    WM=gardening WN=nature WT=travel X=comics Y=children's
    B=biography DNB=biography HB=history N=history HP=philosophy QD=philosophy
    HR=religion QR=religion
""")
