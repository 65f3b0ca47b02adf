# shellcheck shell=bash
# Command-line options for shell scripts. Values are only ever assigned, never evaluated.

started_in=$PWD

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# Usage: parse_options "NAME..." "$@"
# Turns `--some-name VALUE` or `--some_name=VALUE` into the variable some_name, for the listed
# names only. Every `--set VALUE` is added to the array `settings`, and --help calls `usage`.
# If the script has a function `other_option`, that gets each unknown option, with any value.
parse_options() {
  local known=$1 flag variable value
  shift
  while [ $# -gt 0 ]; do
    flag=${1%%=*}
    case $flag in
      -h | --help) usage && exit ;;
      --*[!a-z_-]*) variable=- ;;
      --?*) variable=${flag#--} && variable=${variable//-/_} ;;
      *) die "unexpected argument '$1'. Put a list in quotes, as in --folds \"1 2\". See --help." ;;
    esac
    case " $known set " in
      *" $variable "*) ;;
      *)
        declare -F other_option >/dev/null || die "unknown option $flag. See --help."
        if [ "$flag" != "$1" ]; then
          other_option "$flag" "${1#*=}"
        else
          case ${2---} in --*) other_option "$flag" ;; *) other_option "$flag" "$2" && shift ;; esac
        fi
        shift
        continue
        ;;
    esac
    if [ "$flag" != "$1" ]; then
      value=${1#*=}
      shift
    else
      value=${2-}
      shift $(($# > 1 ? 2 : 1))
      # Only Slurm's own options may look like one of ours.
      case $variable:$value in slurm_options:*) ;; *:--*) value="" ;; esac
    fi
    [ -n "$value" ] || die "$flag needs a value. See --help."
    if [ "$variable" = set ]; then
      settings+=(--set "$value")
    else
      printf -v "$variable" %s "$value"
    fi
  done
}

# Usage: require_numbers LEAST NAME...
# Each variable must be empty, or a whole number that is at least LEAST.
require_numbers() {
  local least=$1 variable value
  shift
  for variable in "$@"; do
    value=${!variable:-$least}
    case $value in *[!0-9]* | 0?* | ???????????*) value=-1 ;; esac
    [ "$value" -ge "$least" ] ||
      die "--${variable//_/-} takes a whole number from $least up, not '${!variable}'."
  done
}

# Prints a path that the user gave, so that it still holds after a change of directory.
absolute() {
  case $1 in
    /*) printf %s "$1" ;;
    \~/*) printf %s "$HOME/${1#??}" ;; # the shell leaves the tilde in --corpus=~/x
    *) printf %s "$started_in/${1#./}" ;;
  esac
}

# Prints a command as a person would type it.
quoted() {
  local word gap=""
  for word in "$@"; do
    case $word in
      *\'*) printf '%s%q' "$gap" "$word" ;;
      "" | *[!A-Za-z0-9_./=:-]*) printf "%s'%s'" "$gap" "$word" ;;
      *) printf %s "$gap$word" ;;
    esac
    gap=" "
  done
}
