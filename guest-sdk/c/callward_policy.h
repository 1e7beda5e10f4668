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

typedef enum { CW_ABSTAIN, CW_ALLOW, CW_ASK, CW_DENY } cw_outcome;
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

/* All zero abstains. */
typedef struct {
    cw_outcome outcome;
    const char *reason;
    const char *rule;
    cw_json replacement; /* Of the event's `data`. The operator must have set `rewrite = true`. */
    const char *error;   /* If set, the event is denied with the cause `policy_error`. */
} cw_verdict;

typedef struct {
    const char *name;
    const char *version;
    unsigned phases;
    const char *const *rules;          /* Optional. Their names, and then NULL. */
    void (*configure)(cw_json config); /* Optional. Reports mistakes with cw_problem. */
    cw_verdict (*evaluate)(const cw_event *event);
} cw_policy;

/* You define this. */
extern const cw_policy callward_policy;

/* Reading the event. `pointer` is a JSON pointer, such as "/context/actor/run_as" or "/facts". */
cw_json cw_read(const char *pointer);
cw_json cw_argument(const cw_event *event, const char *name);
cw_json cw_state(const char *key);

/* Reading JSON. Each fails, with false, NULL or an absent value, on a value of another type. */
cw_json cw_get(cw_json object, const char *key);
bool cw_integer(cw_json value, long long *out);
bool cw_number(cw_json value, double *out);
bool cw_is_true(cw_json value);
/* A NUL inside the string is given as U+FFFD, so that nothing can hide behind it. */
const char *cw_text(cw_json value);

/* Steps through a list or an object: `for (cw_item item = {0}; cw_next(list, &item);)`. */
typedef struct {
    const char *key; /* NULL in a list. */
    cw_json value;
    size_t end;
} cw_item;
bool cw_next(cw_json container, cw_item *item);

/* Making JSON and text. */
cw_json cw_raw(const char *json);
cw_json cw_quote(const char *text);
cw_json cw_with(cw_json object, const char *key, cw_json value);
__attribute__((format(printf, 1, 2))) const char *cw_format(const char *format, ...);
/* Zeroed, and owned by the SDK like the rest. */
void *cw_allocate(size_t size);

/* Adding to the verdict, during `evaluate`. */
void cw_update(cw_action action, const char *key, cw_json value);
void cw_label(const char *name, const char *value);
/* Names one of several rules that it rests on, each of which needs its own answer. Name them all. `reason` may be NULL. */
void cw_name_rule(const char *name, const char *reason);

/* Refusing the configuration, during `configure`. `known` ends with NULL. */
void cw_problem(const char *pointer, const char *message);
void cw_refuse_unknown(cw_json config, const char *const *known);

/* Writes a line that `callward eval --explain` shows. So does printf. */
void cw_log(const char *message);

#ifndef __wasm__
/* For unit tests, which run natively. The first returns the first problem, or NULL. */
const char *cw_test_configure(const char *config);
cw_verdict cw_test_tool_call(const char *tool, const char *arguments, const char *state);
/* `whole` is the JSON that cw_read reads. */
cw_verdict cw_test_event(const cw_event *event, const char *whole);
/* The value of the last verdict's update of this key. */
cw_json cw_test_update(const char *key);
#endif

#endif
