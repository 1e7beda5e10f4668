package roles

default allow := false

allow if {
	some group in input.context.actor.groups
	input.tool.name in data.tools_of[group]
}

ask contains "That is a large refund." if {
	input.tool.name == "refund"
	not is_small
}

is_small if abs(input.data.arguments.amount) <= 100
