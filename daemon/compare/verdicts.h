/* The part of a profile that says what works, and else why not. */
#pragma once

#include "compare/profile.h"
#include "inquiry/inquiry.h"

/* What doctor's answer says by itself: its errors and warnings, and what it could not see. */
void profile_survey(const Inquiry *inquiry, const Answer *survey, Profile *profile);
/* Machines for which this is equal get the same verdicts, so only one of them need be asked for those. */
const char *survey_spelling(const Inquiry *inquiry, const Answer *survey, const Profile *profile);
/* Of each API, Python package and library. It asks `why` about those that do not work. */
void profile_verdicts(const Inquiry *inquiry, const Answer *survey, Profile *profile);

/* The APIs and libraries that work; and those of the names that it has no verdict on. */
Strings names_that_work(Arena *arena, const Profile *profile);
Strings names_lacked(Arena *arena, const Profile *profile, Strings names);
/* Asks `why` about each, and keeps what says more than that it is absent. */
void profile_lacked(const Inquiry *inquiry, Strings names, bool may_be_hidden, Profile *profile);

/* From the answer to `why`. */
Property verdict_property(const Inquiry *inquiry, Answer *answer, Topic topic, const char *key);
