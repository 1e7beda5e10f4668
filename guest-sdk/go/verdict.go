package callward

import "slices"

// An Outcome is what a policy thinks. Across policies the strictest wins.
type Outcome string

// The outcomes. Only a verdict that was never filled in has the empty one, and that is an error.
const (
	OutcomeAbstain Outcome = "abstain"
	OutcomeAllow   Outcome = "allow"
	OutcomeAsk     Outcome = "ask"
	OutcomeDeny    Outcome = "deny"
)

// A Verdict is a policy's answer. Start from one of the four outcomes and chain the rest. Each
// method returns a new verdict.
//
//	callward.Ask("That is a large refund.").WithRule("large").Increment("refunded", 9000)
type Verdict struct {
	Outcome      Outcome
	Reason       string
	Rule         string
	Replacement  any
	StateUpdates []StateUpdate
	Labels       []Label
	Rules        []NamedRule
}

// A StateUpdate is a change to the policy's own state, which the host commits with the decision.
type StateUpdate struct {
	Key string
	// Action is "set", "increment", "delete" or "append".
	Action string
	Value  any
}

// A Label is a text that all of the session's policies can read.
type Label struct{ Name, Value string }

// A NamedRule is one of several rules behind a verdict.
type NamedRule struct{ Name, Reason string }

// Abstain gives no opinion. Updates and a replacement still count.
func Abstain() Verdict { return Verdict{Outcome: OutcomeAbstain} }

// Allow lets the step go ahead, unless another policy is stricter.
func Allow() Verdict { return Verdict{Outcome: OutcomeAllow} }

// Ask has a person approve the step first.
func Ask(reason string) Verdict { return Verdict{Outcome: OutcomeAsk, Reason: reason} }

// Deny stops the step, whatever other policies say.
func Deny(reason string) Verdict { return Verdict{Outcome: OutcomeDeny, Reason: reason} }

// WithReason says why, for the person or model that must act next.
func (v Verdict) WithReason(reason string) Verdict {
	v.Reason = reason
	return v
}

// WithRule names the rule that decided. A remembered answer covers only that rule.
func (v Verdict) WithRule(name string) Verdict {
	v.Rule = name
	return v
}

// NameRule names one of several rules behind the verdict. Each needs its own answer. Name them all.
func (v Verdict) NameRule(name, reason string) Verdict {
	v.Rules = append(slices.Clip(v.Rules), NamedRule{name, reason})
	return v
}

// Replace replaces the event's data. The operator must have set "rewrite = true".
func (v Verdict) Replace(data any) Verdict {
	v.Replacement = data
	return v
}

// Set sets a key of the policy's state.
func (v Verdict) Set(key string, value any) Verdict { return v.update(key, "set", value) }

// Increment adds a number to a key of the policy's state. A missing key counts as 0.
func (v Verdict) Increment(key string, by any) Verdict { return v.update(key, "increment", by) }

// Append adds to a list in the policy's state. A missing key counts as an empty list.
func (v Verdict) Append(key string, item any) Verdict { return v.update(key, "append", item) }

// Delete removes a key of the policy's state.
func (v Verdict) Delete(key string) Verdict { return v.update(key, "delete", nil) }

// SetLabel sets one of the session's labels. The operator must have listed it in "labels".
func (v Verdict) SetLabel(name, value string) Verdict {
	v.Labels = append(slices.Clip(v.Labels), Label{name, value})
	return v
}

func (v Verdict) update(key, action string, value any) Verdict {
	v.StateUpdates = append(slices.Clip(v.StateUpdates), StateUpdate{key, action, value})
	return v
}
