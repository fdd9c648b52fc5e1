#include "ask/finish.h"

#include "ask/old-driver.h"
#include "index/rpm.h"
#include "inquiry/report.h"
#include "repair/dockerfile.h"
#include "repair/dpkg.h"
#include "repair/hand-over.h"
#include "repair/interruptions.h"
#include "repair/verify.h"

bool admit_blind_spots(const Inquiry *inquiry, UncheckedList *unchecked) {
    const Host *hosts[] = {inquiry->host, inquiry->question.callers_host};
    bool any = false;
    FOR_ROWS (host, hosts) {
        BlindSpots spots = *host ? host_blind_spots(*host) : (BlindSpots){0};
        FOR_EACH (spot, spots)
            unchecked_add(inquiry->arena, unchecked, spot.path, spot.reason);
        any |= spots.n > 0;
    }
    /* No verdict rests on who owns a file. */
    BlindSpot database = rpm_unread_database(inquiry->host);
    if (database.path)
        unchecked_add(inquiry->arena, unchecked, database.path, database.reason);
    return any;
}

void answer_finish(const Inquiry *inquiry, Answer *answer) {
    report_rank(answer);
    name_holders_of_old_driver(inquiry, answer);
    FOR_EACH (finding, answer->findings)
        for (size_t i = 0; i < finding.hints.n; i++) {
            prepare_for_dpkg(inquiry, &finding, &finding.hints.items[i]);
            prepare_for_pacman(inquiry, &finding.hints.items[i]);
        }
    hand_over_hints(inquiry, answer);
    verify_answer(answer);
    write_for_dockerfile(inquiry, answer);
    answer->is_incomplete |= admit_blind_spots(inquiry, &answer->unchecked);
}
