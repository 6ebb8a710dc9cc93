#compdef pmutool
# zsh completion for pmutool. The candidates come from `pmutool __complete`.

local -a typed rest answer described options
local current=${(Q)PREFIX} kind number line lead

typed=("${(@Q)words[1,CURRENT-1]}")
typed=("${(@)typed/#\~\//$HOME/}")
rest=("${(@Q)words[CURRENT+1,-1]}")
rest=("${(@)rest/#\~\//$HOME/}")
answer=("${(@f)$("$typed[1]" __complete +$#rest "${(@)typed[2,-1]}" "$current" "$rest[@]" 2>/dev/null)}")
kind=${answer[1]%% *} number=${answer[1]#* }

case $kind in
command)
	shift $((number + 1)) words
	((CURRENT -= number + 1))
	_normal
	;;
files | dirs)
	compset -p $number
	if [[ $kind == dirs ]]; then _files -/; else _files; fi
	;;
*)
	# The menu shows only the last piece of a list.
	compset -P '*[,{/=]' || { [[ $kind == pieces ]] && compset -P '-[[:alpha:]]' }
	lead=${current[1,$#current - ${#${(Q)PREFIX}}]}
	for line in "${(@)answer[2,-1]}"; do
		line=${line:$#lead}
		described+=("${${line//:/\\:}/$'\t'/:}")
	done
	[[ $kind == pieces ]] && options=(-S '')
	_describe -t values value described "$options[@]"
	;;
esac
