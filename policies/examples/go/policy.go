// Keeps an agent's refunds within a budget, as the example in ../rust does.
package main

import (
	"errors"
	"fmt"
	"strings"

	"callward"
)

const minCardDigits = 13

type refundGuard struct {
	AskAbove uint64 `json:"ask_above"`
	Budget   uint64 `json:"budget"`
}

func (g *refundGuard) Validate() error {
	if g.AskAbove > g.Budget {
		return &callward.ConfigError{Message: "`ask_above` is more than `budget`", At: "/ask_above"}
	}
	return nil
}

func (g *refundGuard) Evaluate(event *callward.Event) (callward.Verdict, error) {
	if event.Tool.Name != "refund" {
		return callward.Abstain(), nil
	}
	cents, found, err := callward.Argument[uint64](event, "cents")
	if err != nil || !found {
		return callward.Verdict{}, errors.New("`cents` must be a whole number, 0 or more")
	}
	refunded, err := callward.State[uint64](event, "refunded")
	if err != nil {
		return callward.Verdict{}, err
	}
	if left := g.Budget - min(refunded, g.Budget); cents > left {
		reason := fmt.Sprintf("Only %d cents are left to refund.", left)
		return callward.Deny(reason).WithRule("budget"), nil
	}

	verdict := callward.Allow().WithRule("small")
	if cents > g.AskAbove {
		reason := fmt.Sprintf("A refund of %d cents needs approval.", cents)
		verdict = callward.Ask(reason).WithRule("large")
	}
	if note, isText, _ := callward.Argument[string](event, "note"); isText {
		call, err := event.CallWith("note", hideCards(note))
		if err != nil {
			return callward.Verdict{}, err
		}
		verdict = verdict.Replace(call)
	}
	return verdict.Increment("refunded", cents), nil
}

func hideCards(note string) string {
	words := strings.Split(note, " ")
	for index, word := range words {
		if len(word) >= minCardDigits && strings.Trim(word, "0123456789") == "" {
			words[index] = "[card]"
		}
	}
	return strings.Join(words, " ")
}

func init() {
	callward.Export(&refundGuard{}, callward.Description{
		Name:    "refund-guard",
		Version: "1.0.0",
		Phases:  []callward.Phase{callward.PhaseToolCall},
		Rules:   []string{"budget", "large", "small"},
	})
}

func main() {}
