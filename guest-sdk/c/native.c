/* Stands in for the host in unit tests. Nothing is freed between calls, so that a test can compare
 * one verdict with the next. */

#include "internal.h"

#ifndef __wasm__

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The JSON of the event that is being tested. */
static cw_json test_event;

/* The value of an object at this key, or of a list at the index that the key spells. */
static cw_json child(cw_json container, const char *key) {
    long wanted_index = strtol(key, NULL, 10);
    if (!container.text || !strchr("[{", container.text[0])) {
        return CW_ABSENT;
    }
    cw_item item = {0};
    for (long index = 0; cw_next(container, &item); index++) {
        bool is_wanted = item.key ? strcmp(item.key, key) == 0 : index == wanted_index;
        if (is_wanted) {
            return item.value;
        }
    }
    return CW_ABSENT;
}

/* The key that one segment of a JSON pointer spells. */
static const char *unescape_segment(const char *segment, size_t length) {
    char *key = cw_allocate(length + 1);
    char *out = key;
    for (size_t index = 0; index < length; index++) {
        if (segment[index] == '~' && index + 1 < length) {
            index++;
            *out++ = segment[index] == '1' ? '/' : '~';
        } else {
            *out++ = segment[index];
        }
    }
    return key;
}

cw_json cw_read(const char *pointer) {
    cw_json value = test_event;
    while (*pointer == '/') {
        const char *segment = pointer + 1;
        size_t length = strcspn(segment, "/");
        value = child(value, unescape_segment(segment, length));
        pointer = segment + length;
    }
    return value;
}

void cw_log(const char *message) {
    fprintf(stderr, "%s\n", message);
}

/* The names matter only to remembered answers, which a unit test does not have. */
void cw_name_rule(const char *name, const char *reason) {
    (void)name;
    (void)reason;
}

const char *cw_test_configure(const char *config) {
    cw_end_call_and_keep();
    cw_run_configure(cw_raw(config));
    const cw_config_problem *first = cw_added.problems.items;
    return first ? first->message.items : NULL;
}

cw_verdict cw_test_event(const cw_event *event, const char *whole) {
    cw_end_call_and_keep();
    test_event = cw_raw(whole);
    return callward_policy.evaluate(event);
}

cw_verdict cw_test_tool_call(const char *tool, const char *arguments, const char *state) {
    cw_event event = {
        .phase = CW_TOOL_CALL,
        .session = "",
        .turn = "",
        .agents = (const char *[]){NULL},
        .interactive = true,
        .background = false,
        .tool = tool,
        .server = "",
    };
    const char *whole = cw_format("{\"data\":{\"name\":%s,\"arguments\":%s},\"session_state\":%s}",
                                  cw_quote(tool).text, arguments, state);
    return cw_test_event(&event, whole);
}

cw_json cw_test_update(const char *key) {
    const cw_state_update *updates = cw_added.updates.items;
    cw_json last = CW_ABSENT;
    for (size_t index = 0; index < cw_added.updates.count; index++) {
        if (strcmp(updates[index].key.items, key) == 0) {
            last = updates[index].value;
        }
    }
    return last;
}

#endif
