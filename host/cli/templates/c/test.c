#include <assert.h>
#include <stdio.h>

#include "callward_policy.h"

int main(void) {
    assert(cw_test_configure("{\"ask_above\": 100}") == NULL);
    assert(cw_test_tool_call("pay", "{\"amount\": 250}", "{}").outcome == CW_ASK);
    puts("ok");
    return 0;
}
