@id("no-amount")
@reason("A payment needs an amount.")
forbid (principal, action == Action::"pay", resource)
unless { context.arguments has amount };

// `>` compares whole numbers. An amount with a fraction is an error here, and so is denied.
@id("large")
@ask("A payment of more than 100 needs approval.")
forbid (principal, action == Action::"pay", resource)
when { context.arguments has amount && context.arguments.amount > 100 };

@id("small")
permit (principal, action == Action::"pay", resource);
