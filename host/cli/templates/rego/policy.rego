package policy

amount := input.data.arguments.amount

deny contains "A payment needs an amount." if not has_amount

ask contains sprintf("A payment of %v needs approval.", [amount]) if amount > data.ask_above

allow if has_amount

has_amount if is_number(amount)
