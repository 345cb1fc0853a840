"""The English words that the claim rules know, by the part they play."""

from hindsight_core.text.english import word_set

# Verbs whose simple present states a habit or a lasting state.
HABITS = word_set("""
    live reside work use code program write own have keep drive ride like love enjoy adore hate dislike
    detest loathe despise prefer take drink eat order play go do practice practise run jog swim cycle bike
    walk hike climb ski surf dance sing paint draw knit sew bake cook garden meditate read watch listen
    smoke vape speak study teach coach train volunteer collect grow breed wear wake get sleep commute earn
    make pay spend weigh cost hold contain store manage lead report attend rent share avoid support follow
    start begin finish end leave open close expire meet come belong shop bank host deploy sell build suffer
    lift travel depart
""")
# "I'm using Vim" lasts; "I'm drinking tea" doesn't.
PROGRESSIVE = word_set("live reside work use study learn rent date")
EVENTS = word_set("""
    moved relocated settled joined quit left resigned retired switched changed migrated replaced swapped
    ditched dropped stopped started began gave given got gotten bought adopted sold pushed postponed
    rescheduled delayed brought bumped slipped shifted raised increased decreased reduced lowered cut rose
    risen fell went gone grew grown turned became become took taken accepted landed lost broke broken set
    updated upgraded extended traded cancelled canceled married divorced renamed jumped doubled
""")
AUXILIARIES = word_set("am is are was were has have had do does did can will would not never")


def _third_person(verb: str) -> str:
    if verb.endswith("y") and verb[-2] not in "aeiou":
        return f"{verb[:-1]}ies"
    return "has" if verb == "have" else verb + ("es" if verb.endswith(("o", "ch", "sh", "s")) else "s")


THIRD_PERSON = {_third_person(verb): verb for verb in HABITS}
GERUNDS = {
    f"{stem}ing": verb
    for verb in sorted(HABITS | PROGRESSIVE)
    for stem in (verb, verb.removesuffix("e"), verb + verb[-1])
}
VERB_FORMS = HABITS | EVENTS | AUXILIARIES | frozenset(THIRD_PERSON)

# One has several of these, so "my friend" may be someone else each time.
SEVERAL = word_set("""
    friend buddy mate pal cousin colleague coworker co-worker neighbour neighbor classmate teammate client
    customer student aunt uncle niece nephew kid child friends
""")
KIN = SEVERAL | word_set("""
    sister brother mother father mum mom dad wife husband partner spouse girlfriend boyfriend fiance fiancee
    son daughter parents grandma grandpa grandmother grandfather boss manager roommate flatmate landlord dog
    cat puppy kitten baby family kids children ex
""")
_SAME = """
    mum:mother mom:mother dad:father boss:manager fav:favorite fave:favorite favourite:favorite kids:children
    kid:child bday:birthday preferred:favorite go-to:favorite film:movie films:movies postgresql:postgres
"""
SAME_NOUN = dict(pair.split(":") for pair in _SAME.split())
# Of each of these one has a single one, so a new name replaces the old.
SINGULAR = word_set("""
    name surname nickname address email phone number password passcode pin code username handle manager
    supervisor editor ide browser laptop computer car os shell database bank doctor dentist therapist
    landlord wife husband partner spouse girlfriend boyfriend timezone zone title major venue owner lead ceo
    cto provider language branch version region plan status url host port framework vendor supplier contact
    president captain chair pronouns currency team gym school university carrier model
""")
SHARED = word_set("budget rent deadline launch standup release mortgage wedding")
# Their value is a word of any kind, not only a name.
FREE_VALUED = word_set("""
    name surname nickname address email password passcode username handle timezone title major branch url
    pronouns status
""")
OCCUPATIONS = word_set("""
    nurse doctor teacher engineer developer programmer designer manager lawyer paralegal accountant analyst
    scientist researcher professor lecturer student chef cook baker barista waiter waitress bartender driver
    pilot architect consultant dentist pharmacist therapist vet librarian journalist editor electrician
    plumber carpenter mechanic farmer cashier receptionist director ceo cto founder intern officer
    firefighter paramedic surgeon midwife recruiter translator assistant lead pm dev freelancer contractor
    physician psychologist salesperson technician administrator clerk attorney banker principal economist
""")
STATES = word_set("""
    vegan vegetarian pescatarian single married engaged divorced widowed pregnant diabetic celiac coeliac
    asthmatic dyslexic colorblind colourblind deaf blind left-handed right-handed sober teetotal gay lesbian
    bisexual transgender muslim jewish christian catholic buddhist hindu atheist bilingual self-employed
    mother father mom mum dad parent introvert extrovert member smoker runner
""")
NOT_EMPLOYERS = word_set("""
    club gym choir band group team class church society league party library community program programme
    course guild forum call meeting chat channel server instagram tiktok tinder toastmasters university
    college school rotary mensa scouts strava duolingo crossfit parkrun
""")
# After "is", these describe a thing rather than name it.
DESCRIPTIONS = word_set("""
    french italian german spanish english british irish scottish welsh american canadian mexican brazilian
    dutch swedish danish norwegian finnish polish russian greek turkish indian chinese japanese korean thai
    australian swiss belgian portuguese nigerian jewish muslim catholic christian expensive cheap great good
    bad amazing awesome delicious closed open gone back over broken dead kaput here boring popular
""")
# A value with one of these points at something outside the clause.
POINTERS = word_set("""
    it that this these those them him her you your yours u ur they he she there here one ones something
    anything everything nothing what how when where who which why whatever some such both same me us mine
    myself i we is are was were lot lots much
""")
# What one "has", "takes" or "gets" for a moment, or only in a manner of speaking.
FLEETING = word_set("""
    idea ideas question questions problem problems issue feeling time fun doubt clue point chance plan plans
    meeting appointment interview headache cold flu fever look break moment minute thought thoughts news
    meetings calls message call error bug trouble luck faith hope sense care way thing things stuff pic
    picture photo photos pics day week weekend night back choice request shot kick blast opportunity offer
    ticket tickets coffee sound bit mess support help feedback response letter email
""")
