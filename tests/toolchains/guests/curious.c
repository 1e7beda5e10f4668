#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "callward_policy.h"

static const char *or_dash(cw_json value) { return value.text ? cw_text(value) : "-"; }

static cw_verdict evaluate(const cw_event *event) {
    cw_verdict verdict = {.outcome = CW_ALLOW};
    if (strcmp(event->tool, "open") == 0) {
        FILE *file = fopen(cw_text(cw_argument(event, "path")), cw_text(cw_argument(event, "mode")));
        verdict.error = file ? NULL : "no file";
    } else if (strcmp(event->tool, "environment") == 0) {
        verdict.reason = getenv("PRIVATE_VARIABLE") ? "some" : "none";
    } else if (strcmp(event->tool, "sleep") == 0) {
        sleep(60);
        verdict.reason = "awake";
    } else if (strcmp(event->tool, "clock") == 0) {
        verdict.reason = cw_format("%lld %s", (long long)time(NULL), cw_text(cw_read("/time")));
    } else if (strcmp(event->tool, "print") == 0) {
        for (int number = 0; number < 5000; number++) printf("line %d\n", number);
    } else if (strcmp(event->tool, "rules") == 0) {
        verdict.outcome = CW_ASK;
        cw_name_rule("a + b", NULL);
        cw_name_rule("c", "Why.");
    } else if (strcmp(event->tool, "each") == 0) {
        verdict.reason = "to";
        cw_item item = {0};
        while (cw_next(cw_argument(event, "to"), &item)) {
            verdict.reason = cw_format("%s %s", verdict.reason, cw_text(item.value));
        }
    } else if (strcmp(event->tool, "spin") == 0) {
        for (volatile bool spinning = true; spinning;) continue;
    } else {
        verdict.reason = cw_format("%s %s %s %s %s", event->session, event->agents[1],
                                   cw_text(cw_read("/facts/commands/0/program")), or_dash(cw_state("key")),
                                   or_dash(cw_read("/context/labels/seen")));
        cw_update(CW_SET, "key", cw_quote("kept"));
        cw_label("seen", "yes");
    }
    return verdict;
}

const cw_policy callward_policy = {.name = "curious", .phases = CW_TOOL_CALL | CW_TOOL_RESULT, .evaluate = evaluate};
