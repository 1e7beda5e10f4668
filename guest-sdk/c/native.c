/* Stands in for the host in unit tests. */

#include "internal.h"

#ifndef __wasm__

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cw_json sample;

static cw_json part(cw_json value, const char *key) {
    long place = strtol(key, NULL, 10);
    for (cw_item item = {0}; cw_next(value, &item); place--) {
        if (item.key ? strcmp(item.key, key) == 0 : place == 0) return item.value;
    }
    return (cw_json){NULL, 0};
}

cw_json cw_read(const char *pointer) {
    cw_json value = sample;
    while (*pointer++ == '/') {
        char *key = cw_allocate(strlen(pointer) + 1), *end = key;
        for (; *pointer && *pointer != '/'; pointer++) {
            bool is_escape = *pointer == '~' && pointer[1];
            *end++ = (char)(!is_escape ? *pointer : *++pointer == '1' ? '/' : '~');
        }
        value = part(value, key);
    }
    return value;
}

void cw_log(const char *message) { fprintf(stderr, "%s\n", message); }

/* Answers are the host's business, so a unit test has no use for the names. */
void cw_name_rule(const char *name, const char *reason) { (void)name, (void)reason; }

/* Nothing is freed, so that a test can compare one verdict with the next. */
const char *cw_test_configure(const char *config) {
    cw_end_call(true);
    cw_run_configure(cw_raw(config));
    const cw_config_problem *first = cw_added.problems.items;
    return first ? first->message.items : NULL;
}

cw_verdict cw_test_event(const cw_event *event, const char *whole) {
    cw_end_call(true);
    sample = cw_raw(whole);
    return callward_policy.evaluate(event);
}

cw_verdict cw_test_tool_call(const char *tool, const char *arguments, const char *state) {
    cw_event event = {CW_TOOL_CALL, "", "", (const char *[]){NULL}, true, false, tool, ""};
    const char *form = "{\"data\":{\"name\":%s,\"arguments\":%s},\"session_state\":%s}";
    return cw_test_event(&event, cw_format(form, cw_quote(tool).text, arguments, state));
}

cw_json cw_test_update(const char *key) {
    const cw_state_update *updates = cw_added.updates.items;
    for (size_t place = cw_added.updates.count; place-- > 0;) {
        if (strcmp(updates[place].key.items, key) == 0) return updates[place].value;
    }
    return (cw_json){NULL, 0};
}

#endif
