/* Keeps an agent's refunds within a budget, as the example in ../rust does. */

#include <string.h>

#include "callward_policy.h"

static long long ask_above, budget;

static void configure(cw_json config) {
    cw_refuse_unknown(config, (const char *[]){"ask_above", "budget", NULL});
    if (!cw_integer(cw_get(config, "ask_above"), &ask_above) || !cw_integer(cw_get(config, "budget"), &budget)) {
        cw_problem("", "`ask_above` and `budget` must be whole numbers");
    } else if (ask_above > budget) {
        cw_problem("/ask_above", "`ask_above` is more than `budget`");
    }
}

static const char *hide_cards(const char *note) {
    static const char card[] = "[card]";
    char *hidden = cw_allocate(strlen(note) + 1), *end = hidden;
    while (*note) {
        size_t length = *note == ' ' ? 1 : strcspn(note, " ");
        bool is_card = length >= 13 && strspn(note, "0123456789") == length;
        size_t size = is_card ? sizeof card - 1 : length;
        memcpy(end, is_card ? card : note, size);
        end += size;
        note += length;
    }
    return hidden;
}

static cw_verdict evaluate(const cw_event *event) {
    long long cents, refunded = 0;
    if (strcmp(event->tool, "refund") != 0) return (cw_verdict){.outcome = CW_ABSTAIN};
    if (!cw_integer(cw_argument(event, "cents"), &cents) || cents < 0) {
        return (cw_verdict){.error = "`cents` must be a whole number, 0 or more"};
    }
    cw_integer(cw_state("refunded"), &refunded);
    long long left = budget > refunded ? budget - refunded : 0;
    if (cents > left) {
        const char *reason = cw_format("Only %lld cents are left to refund.", left);
        return (cw_verdict){.outcome = CW_DENY, .rule = "budget", .reason = reason};
    }

    cw_verdict verdict = {.outcome = CW_ALLOW, .rule = "small"};
    if (cents > ask_above) {
        const char *reason = cw_format("A refund of %lld cents needs approval.", cents);
        verdict = (cw_verdict){.outcome = CW_ASK, .rule = "large", .reason = reason};
    }
    const char *note = cw_text(cw_argument(event, "note"));
    if (note) {
        cw_json arguments = cw_with(cw_read("/data/arguments"), "note", cw_quote(hide_cards(note)));
        verdict.replacement = cw_with(cw_read("/data"), "arguments", arguments);
    }
    cw_update(CW_INCREMENT, "refunded", cw_argument(event, "cents"));
    return verdict;
}

const cw_policy callward_policy = {
    .name = "refund-guard",
    .version = "1.0.0",
    .phases = CW_TOOL_CALL,
    .rules = (const char *[]){"budget", "large", "small", NULL},
    .configure = configure,
    .evaluate = evaluate,
};
