/* Joins `callward_policy` to the WIT world, by the canonical ABI of callward:policy@1.1.0.
 * The result is a core module, which the host makes into a component. */

#include "internal.h"

#ifdef __wasm__

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define IMPORT(name) __attribute__((import_module("callward:policy/host@1.1.0"), import_name(name)))
#define EXPORT(name) __attribute__((export_name("callward:policy/guard@1.1.0#" name)))
#define AFTER(name) __attribute__((export_name("cabi_post_callward:policy/guard@1.1.0#" name)))

IMPORT("read") void host_read(const char *pointer, size_t length, cw_option *found);
IMPORT("log") void host_log(const char *message, size_t length);
IMPORT("name-rule") void host_name_rule(const char *name, size_t length, int has_reason, const char *reason, size_t size);

/* Never gives NULL, so that all that the host hands over can be freed. */
__attribute__((export_name("cabi_realloc"))) void *cabi_realloc(void *old, size_t old_size, size_t align, size_t size) {
    (void)old_size, (void)align;
    void *memory = realloc(old, size ? size : 1);
    if (!memory) abort();
    return memory;
}

cw_json cw_read(const char *pointer) {
    cw_option found;
    host_read(pointer, strlen(pointer), &found);
    return found.is_some ? cw_value(cw_adopt((void *)found.text.items), found.text.count) : (cw_json){NULL, 0};
}

void cw_log(const char *message) { host_log(message, strlen(message)); }

void cw_name_rule(const char *name, const char *reason) {
    cw_list text = cw_string(reason);
    host_name_rule(name, strlen(name), reason != NULL, text.items, text.count);
}

static const char *terminated(const void *given, size_t length) {
    const char *bytes = cw_adopt((void *)given);
    char *text = cw_allocate(3 * length + 1), *end = text;
    for (size_t place = 0; place < length; place++) {
        size_t size = bytes[place] ? 1 : 3;
        memcpy(end, bytes[place] ? bytes + place : "\xef\xbf\xbd", size);
        end += size;
    }
    return text;
}

static cw_option optional(const char *text) { return (cw_option){text != NULL, cw_string(text)}; }

EXPORT("describe") const cw_list *describe(void) {
    static uint8_t phases[6];
    static cw_list description[3];
    size_t count = 0;
    for (uint8_t phase = 0; phase < 6; phase++) {
        if (callward_policy.phases >> phase & 1) phases[count++] = phase;
    }
    description[0] = cw_string(callward_policy.name);
    description[1] = cw_string(callward_policy.version);
    description[2] = (cw_list){phases, count};
    return description;
}

EXPORT("configure") const void *configure(char *config, size_t length, void *phases, size_t phase_count) {
    static struct {
        uint8_t is_error;
        cw_list list;
    } answer;
    (void)phase_count;
    free(phases);
    cw_run_configure(cw_value(cw_adopt(config), length));

    size_t count = 0;
    while (callward_policy.rules && callward_policy.rules[count]) count++;
    cw_list *rules = cw_allocate(count * sizeof *rules);
    for (size_t place = 0; place < count; place++) rules[place] = cw_string(callward_policy.rules[place]);
    answer.is_error = cw_added.problems.count > 0;
    answer.list = answer.is_error ? cw_added.problems : (cw_list){rules, count};
    cw_end_call(true);
    return &answer;
}

EXPORT("evaluate")
const void *evaluate(unsigned phase, char *session, size_t session_length, char *turn, size_t turn_length,
                     cw_list *agents, size_t agent_count, int interactive, int background, int has_tool, char *tool,
                     size_t tool_length, char *server, size_t server_length) {
    static struct {
        uint8_t is_error;
        union {
            cw_list error;
            struct {
                uint8_t outcome;
                cw_option reason, rule, replacement;
                cw_list updates, labels;
            } verdict;
        };
    } answer;

    const char **names = cw_allocate((agent_count + 1) * sizeof *names);
    for (size_t place = 0; place < agent_count; place++) names[place] = terminated(agents[place].items, agents[place].count);
    free(agents);
    cw_event event = {
        .phase = (cw_phase)(1U << phase),
        .session = terminated(session, session_length),
        .turn = terminated(turn, turn_length),
        .agents = names,
        .interactive = interactive,
        .background = background,
        .tool = has_tool ? terminated(tool, tool_length) : "",
        .server = has_tool ? terminated(server, server_length) : "",
    };
    cw_verdict verdict = callward_policy.evaluate(&event);
    fflush(NULL);

    answer.is_error = verdict.error != NULL;
    if (verdict.error) {
        answer.error = cw_string(verdict.error);
        return &answer;
    }
    answer.verdict.outcome = (uint8_t)verdict.outcome;
    answer.verdict.reason = optional(verdict.reason);
    answer.verdict.rule = optional(verdict.rule);
    answer.verdict.replacement = (cw_option){verdict.replacement.text != NULL, {verdict.replacement.text, verdict.replacement.length}};
    answer.verdict.updates = cw_added.updates;
    answer.verdict.labels = cw_added.labels;
    return &answer;
}

AFTER("evaluate") void after_evaluate(const void *answer) {
    (void)answer;
    cw_end_call(false);
}

#endif
