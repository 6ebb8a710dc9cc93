# shellcheck shell=bash
# bash completion for pmutool. The candidates come from `pmutool __complete`.

# Sets words to the words of $1, unquoted, and starts to where each begins.
# COMP_WORDS will not do: it is also cut at every = and :, and keeps the quotes.
_pmutool_split() {
	local line=$1 quote='' word='' char
	local -i i start=-1
	for ((i = 0; i < ${#line}; i++)); do
		char=${line:i:1}
		if [[ -z $quote && $char == [[:space:]] ]]; then
			((start < 0)) || words+=("$word") starts+=("$start")
			word='' start=-1
			continue
		fi
		((start >= 0)) || start=i
		if [[ $char == "$quote" ]]; then
			quote=''
		elif [[ -z $quote && $char == [\"\'] ]]; then
			quote=$char
		elif [[ $char == \\ && $quote != \' ]]; then
			word+=${line:++i:1}
		else
			word+=$char
		fi
	done
	words+=("$word") starts+=("$((start < 0 ? i : start))")
}

# Hands the line from character $1 on to the wrapped command's own completion.
_pmutool_wrapped() {
	local rest=$COMP_LINE
	local -i i
	for ((i = 0; i < COMP_CWORD; i++)); do
		rest=${rest#"${rest%%[![:space:]]*}"}
		((${#COMP_LINE} - ${#rest} < $1)) || break
		rest=${rest:${#COMP_WORDS[i]}}
	done
	if declare -F _comp_command_offset >/dev/null; then
		_comp_command_offset "$i"
	elif declare -F _command_offset >/dev/null; then
		_command_offset "$i"
	else
		compopt -o default
		((i < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[i]}")
	fi
}

# Completes the path $2 with compgen's option $1. Readline's word $3 may have an @ or -o before it.
_pmutool_paths() {
	local -a paths
	local path
	mapfile -t paths < <(compgen "$1" -- "$2")
	if [[ $3 != [@-]* || $2 == "$3" ]]; then
		compopt -o filenames
		COMPREPLY=("${paths[@]}")
		return
	fi
	for path in "${paths[@]}"; do
		[[ -d $path ]] && path+=/ && compopt -o nospace
		path=${path:${#2}}
		COMPREPLY+=("$3${path:+$(printf %q "$path")}")
	done
}

_pmutool() {
	local -a words=() starts=() answer rest
	local kind number line
	line=${COMP_LINE:COMP_POINT}
	_pmutool_split "${line#"${line%%[[:space:]]*}"}"
	rest=("${words[@]/#\~\//$HOME/}") words=() starts=()
	_pmutool_split "${COMP_LINE:0:COMP_POINT}"
	words=("${words[@]/#\~\//$HOME/}")
	mapfile -t answer < <("${words[0]}" __complete "+${#rest[@]}" "${words[@]:1}" "${rest[@]}" 2>/dev/null)
	read -r kind number <<<"${answer[0]-}"

	local current=${words[-1]}
	COMPREPLY=()
	case $kind in
	command) _pmutool_wrapped "${starts[number + 1]}" ;;
	files | dirs) _pmutool_paths "-${kind:0:1}" "${current:number}" "$2" ;;
	*)
		[[ $kind == pieces ]] && compopt -o nospace
		for line in "${answer[@]:1}"; do
			line=${line%%$'\t'*}
			COMPREPLY+=("$2${line:${#current}}")
		done
		;;
	esac
}

complete -F _pmutool pmutool
