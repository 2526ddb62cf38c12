# shellcheck shell=sh
# Maven and its wrapper read this as ~/.mavenrc, with their arguments in place.
if [ -n "${HYDRA_REPORT:-}" ]; then
	: >"$HYDRA_REPORT/jvm"
	unset HYDRA_REPORT
	hydra_classes='' hydra_tests=''
	for hydra_word; do
		shift
		case $hydra_word in
		-Dtest=*\#*) HYDRA_NAMES='' && set -- "$@" "$hydra_word" ;;
		-Dtest=*) hydra_classes=${hydra_word#*=} && set -- "$@" "$hydra_word" ;;
		-q | --quiet) ;;
		*) set -- "$@" "$hydra_word" ;;
		esac
	done
	if [ -n "${HYDRA_NAMES:-}" ]; then
		# JUnit 4 puts the number of a row behind its test's name.
		hydra_methods=$(printf '%s\n' "$HYDRA_NAMES" | sed 's/.*/&+&[*]/' | paste -s -d +)
		# Maven 3.8's Surefire takes several methods only for a class that is named with its package.
		case $hydra_classes in *.*) ;; *)
			hydra_grep() { find . -path '*/src/*[tT]est*/*' -name '*.java' -exec grep -lw "$@" {} +; }
			hydra_files=$(hydra_grep -F -e "$HYDRA_NAMES" | sort) hydra_known=''
			# A test also runs in each class that inherits it.
			while [ "$hydra_files" != "$hydra_known" ]; do
				hydra_known=$hydra_files
				hydra_heirs=$(printf '%s\n' "$hydra_known" | sed -E 's|.*/(.*)\.java$|(extends\|implements)[^{]*\\b\1|')
				hydra_files=$({ printf '%s\n' "$hydra_known" && hydra_grep -E -e "$hydra_heirs"; } | sort -u)
			done
			hydra_classes=$(printf '%s' "$hydra_files" |
				sed -E 's|.*/src/[^/]*/java/||; s|\.java$||; s|/|.|g; s|.*|&,&$*|')
			;;
		esac
		hydra_tests=$(printf '%s' "$hydra_classes" | tr , '\n' | sed "s/\$/#$hydra_methods/" | paste -s -d ,)
		hydra_tests=${hydra_tests:-"*Test*#$(printf '%s\n' "$HYDRA_NAMES" | head -n 1)"}
		for hydra_word; do
			shift
			case $hydra_word in -Dtest=*) ;; *) set -- "$@" "$hydra_word" ;; esac
		done
		set -- "$@" "-Dtest=$hydra_tests" -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false
	fi
	if [ -n "${HYDRA_PROXY:-}" ]; then set -- --no-transfer-progress "$@"; else set -- --offline "$@"; fi
	# A red test must not keep the modules after its own from running. Kotlin's daemon would write to Maven's read-only home.
	set -- --batch-mode --fail-at-end -Dmaven.test.failure.ignore=true -Dkotlin.compiler.daemon=false "$@"
	for hydra_word in checkstyle pmd cpd spotbugs rat license spotless.check spotless.apply fmt formatter animal.sniffer enforcer; do
		set -- "-D$hydra_word.skip=true" "$@"
	done
fi
