package main

import (
	"fmt"

	"callward"
)

// payments is filled in from the [config] table of policies/@NAME@.toml.
type payments struct {
	AskAbove float64 `json:"ask_above"`
}

func (p *payments) Evaluate(event *callward.Event) (callward.Verdict, error) {
	amount, found, err := callward.Argument[float64](event, "amount")
	switch {
	case err != nil:
		return callward.Verdict{}, err
	case !found:
		return callward.Deny("A payment needs an amount.").WithRule("no-amount"), nil
	case amount > p.AskAbove:
		reason := fmt.Sprintf("A payment of %v needs approval.", amount)
		return callward.Ask(reason).WithRule("large"), nil
	}
	return callward.Allow().WithRule("small"), nil
}

func init() {
	callward.Export(&payments{}, callward.Description{
		Name:    "@NAME@",
		Version: "0.1.0",
		Phases:  []callward.Phase{callward.PhaseToolCall},
		Rules:   []string{"no-amount", "large", "small"},
	})
}

// Go needs a main function, which never runs.
func main() {}
