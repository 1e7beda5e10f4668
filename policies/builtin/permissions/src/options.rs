//! What is known of the options of common programs, so that an option's value is not taken for an operand or a flag.

/// Each field is a list of words.
#[derive(Clone, Copy)]
pub(crate) struct Options {
    programs: &'static str,
    /// Take the next word as their value.
    valued: &'static str,
    /// Take none.
    bare: &'static str,
    /// Groups of spellings of one option, with `|` between groups.
    synonyms: &'static str,
    /// Whether `-abc` is one option, and not three.
    pub(crate) has_no_groups: bool,
}

const NONE: Options = Options {
    programs: "",
    valued: "",
    bare: "",
    synonyms: "",
    has_no_groups: false,
};

const KNOWN: &[Options] = &[
    Options {
        programs: "git",
        valued: "-C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source",
        bare: "-p -P --paginate --no-pager --bare --no-replace-objects --literal-pathspecs --no-optional-locks",
        ..NONE
    },
    Options {
        programs: "git:commit git:tag git:merge git:stash git:notes",
        valued: "-m --message -F --file --author --date",
        synonyms: "-n --no-verify | -a --all",
        ..NONE
    },
    Options {
        programs: "git:push git:clean git:checkout git:switch git:branch git:add git:rm",
        valued: "-o --push-option",
        synonyms: "-f --force | -d --delete | -n --dry-run",
        ..NONE
    },
    Options {
        programs: "rm cp",
        synonyms: "-r -R --recursive | -f --force",
        bare: "-r -R -f -v -i",
        ..NONE
    },
    Options {
        programs: "chmod chown chgrp",
        synonyms: "-R --recursive",
        ..NONE
    },
    Options {
        programs: "sed",
        valued: "-e --expression",
        synonyms: "-i --in-place",
        ..NONE
    },
    Options {
        programs: "curl",
        valued: "-X --request -H --header -d --data -o --output",
        synonyms: "-X --request | -d --data | -k --insecure | -T --upload-file | -F --form",
        ..NONE
    },
    Options {
        programs: "kubectl oc helm",
        valued: "-n --namespace --context --kube-context --kubeconfig --cluster --user -s --server --as -l --selector -o",
        synonyms: "-n --namespace | -A --all-namespaces",
        ..NONE
    },
    Options {
        programs: "docker podman",
        valued: "-H --host --context --config --log-level",
        bare: "-D --debug",
        ..NONE
    },
    Options {
        programs: "npm pnpm yarn",
        valued: "--prefix -C --dir --cwd --workspace --filter --registry",
        bare: "-s --silent -g --global",
        synonyms: "-g --global",
        ..NONE
    },
    Options {
        programs: "npm",
        valued: "-w",
        ..NONE
    },
    Options {
        programs: "cargo",
        valued: "-C -Z --config --color --manifest-path -p --package",
        bare: "-q --quiet -v --verbose --locked --offline --frozen",
        ..NONE
    },
    Options {
        programs: "gh",
        valued: "-R --repo -t --title -b --body -X --method",
        synonyms: "-R --repo | -X --method",
        ..NONE
    },
    Options {
        programs: "aws gcloud az",
        valued: "--profile --region --output --project --subscription",
        ..NONE
    },
    Options {
        programs: "make",
        valued: "-C --directory -f --file",
        bare: "-s -k",
        ..NONE
    },
    Options {
        programs: "find go java openssl terraform tofu",
        has_no_groups: true,
        ..NONE
    },
];

/// The options of one command: its program's, and its subcommand's.
pub(crate) struct Known(Vec<Options>);

impl Known {
    pub(crate) fn of(program: &str, subcommand: &str) -> Self {
        let both = format!("{program}:{subcommand}");
        Self(
            KNOWN
                .iter()
                .filter(|options| has(options.programs, program) || has(options.programs, &both))
                .copied()
                .collect(),
        )
    }

    /// `None` if the option is not known.
    pub(crate) fn takes_value(&self, option: &str) -> Option<bool> {
        let is_in =
            |list: fn(&Options) -> &str| self.0.iter().any(|options| has(list(options), option));
        is_in(|options| options.valued)
            .then_some(true)
            .or(is_in(|options| options.bare).then_some(false))
    }

    pub(crate) fn has_groups(&self) -> bool {
        !self.0.iter().any(|options| options.has_no_groups)
    }

    /// Every spelling of an option.
    pub(crate) fn spellings(&self, option: &str) -> Vec<String> {
        let groups = self
            .0
            .iter()
            .flat_map(|options| options.synonyms.split('|'))
            .filter(|group| has(group, option));
        groups
            .flat_map(str::split_whitespace)
            .chain([option])
            .map(str::to_owned)
            .collect()
    }
}

fn has(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}
