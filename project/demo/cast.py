"""The demo's members: characters from public-domain novels, with lines written for the demo."""

NOTE = "A fictional member of the demo shop."

# Username, name, and what they say of themselves.
MEMBERS = [
    ("demo-jo", "Jo March", "Reads in the attic, with apples. Will argue about endings."),
    ("demo-lizzy", "Elizabeth Bennet", "Revising my first impressions, one novel at a time."),
    ("demo-watson", "John Watson", "Sea stories, and any mystery I may hope to solve unaided."),
    ("demo-anne", "Anne Shirley", "Poetry, mostly aloud. In search of kindred spirits."),
    ("demo-ishmael", "Ishmael", "Long books for long voyages. I do not skip the digressions."),
    ("demo-mina", "Mina Harker", "Letters, diaries and timetables. Nothing frightens me now."),
    ("demo-nemo", "Captain Nemo", "Twelve thousand volumes, and no forwarding address."),
    ("demo-catherine", "Catherine Morland", "Is it horrid? Are you sure it is horrid?"),
    ("demo-fogg", "Phileas Fogg", "Travel writing, from 11.30 until noon precisely."),
    ("demo-dorothea", "Dorothea Brooke", "Philosophy, history and plans for better cottages."),
    ("demo-gildong", "홍길동", "모험담이라면 밤을 새워 읽습니다."),
    ("demo-shahrazad", "شهرزاد", "أحبّ الحكايات التي لا تنتهي قبل الصباح."),
]

# Two members who take turns.
CONVERSATIONS = [
    (
        ("demo-catherine", "demo-mina"),
        [
            "I have finished Frankenstein and cannot put out the candle. What next?",
            "Something with daylight in it, I should think.",
            "But I do not want daylight!",
            "Then Dracula. I found it rather true to life.",
        ],
    ),
    (
        ("demo-ishmael", "demo-nemo"),
        [
            "Have you anything on whales that I have not read?",
            "Four shelves. You would have to read them here.",
        ],
    ),
    (
        ("demo-anne", "demo-jo"),
        [
            "Do you ever go back and read a last chapter twice, hoping it has changed?",
            "Constantly. Then I write my own.",
            "Oh, do send me one.",
        ],
    ),
]

HOST = "demo-jo"
WELCOME = (
    "Welcome in! I am only a character in the demo, so I shall not write back, but do try the "
    "box below. Then have a look under People: some of us are worth following."
)
