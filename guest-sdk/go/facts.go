package callward

// Facts are the commands, paths and URLs in a tool call.
//
// A computed command, such as "$CMD -rf x", is only in Unknown. So a policy that reads the facts
// must check that too.
type Facts struct {
	// Commands are those that would run, with wrappers and nested shells opened.
	Commands []Command `json:"commands"`
	Wrappers []Command `json:"wrappers"`
	// Reads and Writes are absolute paths, with links resolved.
	Reads  []string `json:"reads"`
	Writes []string `json:"writes"`
	// Recursive, Removes, Unpacks and Unshown each say more about some of those paths.
	Recursive []string `json:"recursive"`
	Removes   []string `json:"removes"`
	Unpacks   []string `json:"unpacks"`
	Unshown   []string `json:"unshown"`
	Links     []Link   `json:"links"`
	Worktrees []string `json:"worktrees"`
	URLs      []URL    `json:"urls"`
	// Unknown says why the other lists may be incomplete.
	Unknown     []string     `json:"unknown"`
	Assumptions []Assumption `json:"assumptions"`
}

// A Command is one that would run.
type Command struct {
	Program string   `json:"program"`
	Args    []string `json:"args"`
	// Computed has the indexes of the arguments that are known only when it runs. The index
	// len(Args) means that there may be more.
	Computed []int `json:"computed"`
	// Remote says that it runs on another host or in a container.
	Remote bool `json:"remote"`
	// Input is its standard input, if the script holds that.
	Input string `json:"input"`
}

// A Link is a name that leads through a symbolic link, and the path that it reaches.
type Link struct {
	Path   string `json:"path"`
	Target string `json:"target"`
}

// A URL is one that would be fetched. Scheme and Host are in lower case.
type URL struct {
	Scheme string `json:"scheme"`
	Host   string `json:"host"`
	Port   int    `json:"port"`
	Path   string `json:"path"`
}

// An Assumption is what has to be trusted of Path for an entry of Unknown to hide nothing.
type Assumption struct {
	Kind    string `json:"kind"`
	Path    string `json:"path"`
	Unknown string `json:"unknown"`
}
