/* Write a callward policy in C: define `callward_policy`, and run `callward build`.
 *
 * The SDK owns every pointer that it returns. What it makes during `evaluate` is freed when the
 * verdict has been read, and what it makes during `configure` is kept. Free none of them. */

#ifndef CALLWARD_POLICY_H
#define CALLWARD_POLICY_H

#include <stdbool.h>
#include <stddef.h>

/* The phases are bits, so that a policy can name several. */
typedef enum {
    CW_REQUEST = 1,
    CW_LLM_REQUEST = 2,
    CW_TOOL_CALL = 4,
    CW_TOOL_RESULT = 8,
    CW_LLM_RESPONSE = 16,
    CW_RESPONSE = 32,
} cw_phase;

/* What a policy thinks. Across policies the strictest wins. Abstaining does not allow. */
typedef enum { CW_ABSTAIN, CW_ALLOW, CW_ASK, CW_DENY } cw_outcome;

/* What cw_update does to a key. A missing key counts as 0, or as an empty list. */
typedef enum { CW_SET, CW_INCREMENT, CW_DELETE, CW_APPEND } cw_action;

/* One JSON value, as text with no terminator. `text` is NULL if the value is absent or null. */
typedef struct {
    const char *text;
    size_t length;
} cw_json;

/* The core of an event. A NUL inside one of its names is given as U+FFFD. */
typedef struct {
    cw_phase phase;
    const char *session;
    const char *turn;
    const char *const *agents; /* From the root to the caller, and then NULL. */
    bool interactive;
    bool background;
    const char *tool;   /* Empty outside the two tool phases. */
    const char *server; /* Empty for one of the runtime's own tools. */
} cw_event;

/* A policy's answer. Each field may be left zero, and a verdict of all zeros abstains. */
typedef struct {
    cw_outcome outcome;
    const char *reason;
    const char *rule;
    cw_json replacement; /* Of the event's `data`. The operator must have set `rewrite = true`. */
    const char *error;   /* If set, the event is denied with the cause `policy_error`. */
} cw_verdict;

/* A policy: configured once, then asked about events. */
typedef struct {
    const char *name;
    const char *version;
    unsigned phases;                   /* Those that it can judge, joined with `|`. */
    const char *const *rules;          /* Optional. Their names, and then NULL. */
    void (*configure)(cw_json config); /* Optional. Reports mistakes with cw_problem. */
    cw_verdict (*evaluate)(const cw_event *event);
} cw_policy;

/* You define this. */
extern const cw_policy callward_policy;

/* Reading the event. Each gives an absent value if nothing is there. */

/* The value at a JSON pointer, such as "/context/actor/run_as" or "/facts". */
cw_json cw_read(const char *pointer);
/* One argument of the tool call, in either tool phase. */
cw_json cw_argument(const cw_event *event, const char *name);
/* One key of the policy's own state. */
cw_json cw_state(const char *key);

/* Reading JSON. Each fails, with false, NULL or an absent value, on a value of another type. */

/* The value of one key of an object. */
cw_json cw_get(cw_json object, const char *key);
/* A number with no fraction or exponent, if it fits. A failure leaves `*out` as it was. */
bool cw_integer(cw_json value, long long *out);
/* Any number. A failure leaves `*out` as it was. */
bool cw_number(cw_json value, double *out);
/* Whether the value is `true`. */
bool cw_is_true(cw_json value);
/* A string, in UTF-8. A NUL inside it is given as U+FFFD, so that nothing can hide behind it. */
const char *cw_text(cw_json value);

/* One item of a list or an object. */
typedef struct {
    const char *key; /* NULL in a list. */
    cw_json value;
    size_t end; /* Where cw_next goes on from. */
} cw_item;

/* Moves to the next item, or returns false after the last. Start with an item of all zeros:
 *
 *     cw_item item = {0};
 *     while (cw_next(list, &item)) { ... }
 *
 * A string, a number or a boolean counts as a list of one. An absent value has no items. */
bool cw_next(cw_json container, cw_item *item);

/* Making JSON and text. */

/* Text that is JSON already. It is neither checked nor copied. */
cw_json cw_raw(const char *json);
/* A JSON string that holds this text. NULL gives an absent value. */
cw_json cw_quote(const char *text);
/* A copy of an object, with one key set. An absent value is written as null. */
cw_json cw_with(cw_json object, const char *key, cw_json value);
/* What printf would write. */
__attribute__((format(printf, 1, 2))) const char *cw_format(const char *format, ...);
/* Zeroed memory, which the SDK owns like the rest. It never gives NULL. */
void *cw_allocate(size_t size);

/* Adding to the verdict, during `evaluate`. */

/* Changes one key of the policy's own state. CW_DELETE ignores the value. */
void cw_update(cw_action action, const char *key, cw_json value);
/* Sets one of the session's labels. The operator must have listed it in `labels`. */
void cw_label(const char *name, const char *value);
/* Names one of several rules behind the verdict, each of which needs its own answer. A policy that
 * names one must name them all. `reason` may be NULL. */
void cw_name_rule(const char *name, const char *reason);

/* Refusing the configuration, during `configure`. The folder then does not load. */

/* Reports a mistake at a JSON pointer into the configuration, or at "" for the whole of it. */
void cw_problem(const char *pointer, const char *message);
/* Reports each setting whose name is not in `known`, which ends with NULL. */
void cw_refuse_unknown(cw_json config, const char *const *known);

/* Writes a line that `callward eval --explain` shows. So does printf. */
void cw_log(const char *message);

#ifndef __wasm__
/* For unit tests, which run natively. */

/* Configures the policy from JSON. Returns the first problem's message, or NULL if none. */
const char *cw_test_configure(const char *config);
/* Judges a tool call. `arguments` and `state` are JSON objects. */
cw_verdict cw_test_tool_call(const char *tool, const char *arguments, const char *state);
/* Judges any event. `whole` is the JSON that cw_read reads. */
cw_verdict cw_test_event(const cw_event *event, const char *whole);
/* The value of the last verdict's update of this key. */
cw_json cw_test_update(const char *key);
#endif

#endif
