package commands

deny contains sprintf("`%s` is banned.", [name]) if {
	some command in input.facts.commands
	name := regex.replace(command.program, `^.*/`, "")
	name in data.banned
}

ask contains {"msg": sprintf("This reaches %s.", [url.host])} if {
	some url in input.facts.urls
	not is_ours(url.host)
}

ask contains "Not all of this command can be checked." if count(input.facts.unknown) > 0

is_ours(host) if {
	some pattern in data.our_hosts
	glob.match(pattern, ["."], host)
}
