@id("staff")
permit (principal in Group::"staff", action in Action::"reading", resource == Server::"shop");

@id("support")
permit (principal in Group::"support", action == Action::"refund", resource == Server::"shop");

@id("large")
@ask("That is a large refund.")
forbid (principal, action == Action::"refund", resource)
when { context.arguments.cents > 10000 };
