"""Model-written pairs, on which `--precision int8` finds the sizes of a judge's activations.

Changing them changes the scores in int8, and so calls for a new `models.int8.METHOD`.
"""

# A context, an ending that fits it, and one that does not.
_STORIES = (
    (
        "Noor baked a loaf for the village fair. She forgot to add the yeast.",
        "The bread came out flat and hard. The judges could barely cut it. She went home laughing.",
        "The bread rose beautifully. The judges asked for seconds. She won the blue ribbon!",
    ),
    (
        "Our ferry was due to leave at 6 am. A storm closed the harbor for two days.",
        "We waited in a cheap hotel. I read three novels. At last we sailed on Friday.",
        "We boarded right on time. The sea was like glass. By noon we were on the island.",
    ),
    (
        "Felix wanted to learn the cello. His parents said that lessons cost too much.",
        "He borrowed one from school and taught himself. It wasn't easy. Now he plays every night.",
        "His teacher came twice a week. His parents gladly paid her. He soon joined an orchestra.",
    ),
    (
        "The twins found a stray kitten under the porch. It had a collar with a phone number.",
        "They called the owner. She hurried over in tears. The twins were glad they had helped.",
        "Nobody knew whose it was. They put up posters. After a month they kept it.",
    ),
    (
        "Mrs. Ortega had a job interview downtown. She decided that she did not want the job.",
        "She phoned to cancel. Then she spent the day in her garden. She never regretted it.",
        "She was very nervous. She answered every question well. When they hired her, she cheered.",
    ),
    (
        "I trained all winter for my first marathon. On the day, I felt better than ever.",
        "I passed runner after runner. My friends yelled my name. I finished in under four hours.",
        "My ankle hurt too much to go on. A medic drove me back. I'll try again next year.",
    ),
)

PAIRS = [(context, ending) for context, *endings in _STORIES for ending in endings]
