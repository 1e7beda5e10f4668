/* Keeps an agent's refunds within a budget, as the example in ../rust does. */

#include <string.h>

#include "callward_policy.h"

/* A word of this many digits, or more, is taken for a card number. */
enum { MIN_CARD_DIGITS = 13 };

static long long ask_above;
static long long budget;

static void configure(cw_json config) {
    cw_refuse_unknown(config, (const char *[]){"ask_above", "budget", NULL});
    if (!cw_integer(cw_get(config, "ask_above"), &ask_above) ||
        !cw_integer(cw_get(config, "budget"), &budget)) {
        cw_problem("", "`ask_above` and `budget` must be whole numbers");
    } else if (ask_above > budget) {
        cw_problem("/ask_above", "`ask_above` is more than `budget`");
    }
}

static const char *hide_cards(const char *note) {
    static const char mask[] = "[card]";
    /* The mask is shorter than any card number, so the result fits. */
    char *hidden = cw_allocate(strlen(note) + 1);
    char *out = hidden;
    while (*note) {
        size_t length = strcspn(note, " ");
        if (length == 0) {
            *out++ = *note++;
            continue;
        }
        bool is_card = length >= MIN_CARD_DIGITS && strspn(note, "0123456789") == length;
        size_t size = is_card ? strlen(mask) : length;
        memcpy(out, is_card ? mask : note, size);
        out += size;
        note += length;
    }
    return hidden;
}

static cw_verdict evaluate(const cw_event *event) {
    if (strcmp(event->tool, "refund") != 0) {
        return (cw_verdict){.outcome = CW_ABSTAIN};
    }
    long long cents;
    if (!cw_integer(cw_argument(event, "cents"), &cents) || cents < 0) {
        return (cw_verdict){.error = "`cents` must be a whole number, 0 or more"};
    }
    long long refunded = 0;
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
        cw_json hidden = cw_quote(hide_cards(note));
        cw_json arguments = cw_with(cw_read("/data/arguments"), "note", hidden);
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
