/* Joins `callward_policy` to the WIT world, by the canonical ABI of callward:policy@1.1.0.
 * The result is a core module, which the host makes into a component.
 *
 * In that ABI a string or a list is passed as a pointer and a length, in memory from cabi_realloc
 * that the module must free. An export returns a pointer to its result. */

#include "internal.h"

#ifdef __wasm__

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define IMPORT(name) __attribute__((import_module("callward:policy/host@1.1.0"), import_name(name)))
#define EXPORT(name) __attribute__((export_name("callward:policy/guard@1.1.0#" name)))
/* Marks the function that the host calls when it has read the result of an export. */
#define AFTER(name) __attribute__((export_name("cabi_post_callward:policy/guard@1.1.0#" name)))

IMPORT("read") void host_read(const char *pointer, size_t pointer_length, cw_option *found);
IMPORT("log") void host_log(const char *message, size_t message_length);
IMPORT("name-rule")
void host_name_rule(const char *name, size_t name_length, int has_reason, const char *reason,
                    size_t reason_length);

enum { PHASE_COUNT = 6 };

typedef struct {
    cw_list name;
    cw_list version;
    cw_list phases;
} wit_description;

/* result<list<string>, list<problem>> */
typedef struct {
    uint8_t is_error;
    cw_list rules_or_problems;
} wit_configure_result;

typedef struct {
    uint8_t outcome;
    cw_option reason;
    cw_option rule;
    cw_option replacement;
    cw_list updates;
    cw_list labels;
} wit_verdict;

/* result<verdict, string> */
typedef struct {
    uint8_t is_error;
    union {
        wit_verdict verdict;
        cw_list error;
    };
} wit_evaluate_result;

/* The host allocates with this. It never gives NULL, so all that is handed over can be freed. */
__attribute__((export_name("cabi_realloc")))
void *cabi_realloc(void *old, size_t old_size, size_t align, size_t size) {
    (void)old_size;
    (void)align;
    void *memory = realloc(old, size ? size : 1);
    if (!memory) {
        abort();
    }
    return memory;
}

cw_json cw_read(const char *pointer) {
    cw_option found;
    host_read(pointer, strlen(pointer), &found);
    if (!found.is_some) {
        return CW_ABSENT;
    }
    const char *json = cw_adopt((void *)found.text.items);
    return cw_value(json, found.text.count);
}

void cw_log(const char *message) {
    host_log(message, strlen(message));
}

void cw_name_rule(const char *name, const char *reason) {
    cw_list text = cw_string(reason);
    host_name_rule(name, strlen(name), reason != NULL, text.items, text.count);
}

/* Takes over a string from the host, and gives it as a C string. A NUL in it becomes U+FFFD, so
 * that nothing can hide behind it. */
static const char *take_string(const void *from_host, size_t length) {
    static const char replacement[] = {'\xef', '\xbf', '\xbd'};
    const char *bytes = cw_adopt((void *)from_host);
    char *text = cw_allocate(sizeof replacement * length + 1);
    char *out = text;
    for (size_t index = 0; index < length; index++) {
        if (bytes[index] == 0) {
            memcpy(out, replacement, sizeof replacement);
            out += sizeof replacement;
        } else {
            *out++ = bytes[index];
        }
    }
    return text;
}

/* Takes over a list of strings from the host, and gives it as C strings and then NULL. */
static const char **take_strings(cw_list *from_host, size_t count) {
    const char **strings = cw_allocate((count + 1) * sizeof *strings);
    for (size_t index = 0; index < count; index++) {
        strings[index] = take_string(from_host[index].items, from_host[index].count);
    }
    free(from_host);
    return strings;
}

static cw_option optional_string(const char *text) {
    return (cw_option){.is_some = text != NULL, .text = cw_string(text)};
}

/* The names of the policy's rules, as a WIT list of strings. */
static cw_list rule_names(void) {
    size_t count = 0;
    while (callward_policy.rules && callward_policy.rules[count]) {
        count++;
    }
    cw_list *names = cw_allocate(count * sizeof *names);
    for (size_t index = 0; index < count; index++) {
        names[index] = cw_string(callward_policy.rules[index]);
    }
    return (cw_list){names, count};
}

static wit_evaluate_result to_result(cw_verdict verdict) {
    if (verdict.error) {
        return (wit_evaluate_result){.is_error = true, .error = cw_string(verdict.error)};
    }
    cw_json data = verdict.replacement;
    wit_verdict converted = {
        .outcome = (uint8_t)verdict.outcome,
        .reason = optional_string(verdict.reason),
        .rule = optional_string(verdict.rule),
        .replacement = {.is_some = data.text != NULL, .text = {data.text, data.length}},
        .updates = cw_added.updates,
        .labels = cw_added.labels,
    };
    return (wit_evaluate_result){.is_error = false, .verdict = converted};
}

EXPORT("describe") const wit_description *describe(void) {
    static uint8_t phases[PHASE_COUNT];
    static wit_description description;

    /* The WIT numbers each phase by the position of its bit in cw_phase. */
    size_t count = 0;
    for (unsigned phase = 0; phase < PHASE_COUNT; phase++) {
        if (callward_policy.phases & (1U << phase)) {
            phases[count++] = (uint8_t)phase;
        }
    }
    description.name = cw_string(callward_policy.name);
    description.version = cw_string(callward_policy.version);
    description.phases = (cw_list){phases, count};
    return &description;
}

EXPORT("configure")
const wit_configure_result *configure(char *config, size_t config_length, void *phases,
                                      size_t phase_count) {
    static wit_configure_result result;

    (void)phase_count;
    free(phases);
    cw_run_configure(cw_value(cw_adopt(config), config_length));

    result.is_error = cw_added.problems.count > 0;
    result.rules_or_problems = result.is_error ? cw_added.problems : rule_names();
    /* The policy may have kept pointers into its configuration. */
    cw_end_call_and_keep();
    return &result;
}

/* The parameters are the fields of the WIT's `event`, flattened in order. */
EXPORT("evaluate")
const wit_evaluate_result *evaluate(unsigned phase, char *session, size_t session_length,
                                    char *turn, size_t turn_length, cw_list *agents,
                                    size_t agent_count, int interactive, int background,
                                    int has_tool, char *tool, size_t tool_length, char *server,
                                    size_t server_length) {
    static wit_evaluate_result result;

    cw_event event = {
        .phase = (cw_phase)(1U << phase),
        .session = take_string(session, session_length),
        .turn = take_string(turn, turn_length),
        .agents = take_strings(agents, agent_count),
        .interactive = interactive,
        .background = background,
        .tool = has_tool ? take_string(tool, tool_length) : "",
        .server = has_tool ? take_string(server, server_length) : "",
    };
    cw_verdict verdict = callward_policy.evaluate(&event);
    fflush(NULL);
    result = to_result(verdict);
    return &result;
}

AFTER("evaluate") void after_evaluate(const wit_evaluate_result *result) {
    (void)result;
    cw_end_call_and_free();
}

#endif
