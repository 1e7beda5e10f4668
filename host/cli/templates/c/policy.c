#include "callward_policy.h"

static double ask_above;

/* Gets the [config] table of policies/@NAME@.toml. */
static void configure(cw_json config) {
    cw_refuse_unknown(config, (const char *[]){"ask_above", NULL});
    if (!cw_number(cw_get(config, "ask_above"), &ask_above)) {
        cw_problem("/ask_above", "`ask_above` must be a number");
    }
}

static cw_verdict evaluate(const cw_event *event) {
    double amount;
    if (!cw_number(cw_argument(event, "amount"), &amount)) {
        const char *reason = "A payment needs an amount.";
        return (cw_verdict){.outcome = CW_DENY, .rule = "no-amount", .reason = reason};
    }
    if (amount > ask_above) {
        const char *reason = cw_format("A payment of %g needs approval.", amount);
        return (cw_verdict){.outcome = CW_ASK, .rule = "large", .reason = reason};
    }
    return (cw_verdict){.outcome = CW_ALLOW, .rule = "small"};
}

const cw_policy callward_policy = {
    .name = "@NAME@",
    .version = "0.1.0",
    .phases = CW_TOOL_CALL,
    .rules = (const char *[]){"no-amount", "large", "small", NULL},
    .configure = configure,
    .evaluate = evaluate,
};
