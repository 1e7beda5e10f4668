package main

import (
	"testing"

	"callward"
)

func TestALargePaymentAsks(t *testing.T) {
	policy := payments{AskAbove: 100}
	verdict, err := policy.Evaluate(callward.NewToolCall("pay", map[string]any{"amount": 250}))
	if err != nil || verdict.Outcome != callward.OutcomeAsk {
		t.Errorf("got %+v, %v", verdict, err)
	}
}
