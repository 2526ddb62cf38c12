package guard

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const noNetwork = "needs the network, and the sandbox has none; work with what is in the repository"

// refused programs have no use in fixing a bug, whatever their arguments.
var refused = []struct{ programs, why string }{
	{"sudo su doas pkexec runuser", "asks for privileges that the sandbox never grants; run the command as you are"},
	{"chown chgrp", "changes who owns files, which a patch cannot carry; every file already belongs to you"},
	{"setcap chattr", "sets attributes that a patch cannot carry"},
	{"mkfs mke2fs mkswap wipefs blkdiscard", "erases a file system"},
	{"fdisk sfdisk gdisk parted losetup cryptsetup", "changes disks or their partitions"},
	{"mknod", "creates a device; use mkfifo for a pipe"},
	{"umount swapon swapoff", "changes the system's mounts"},
	{"chroot nsenter unshare pivot_root", "leaves or nests the sandbox's namespaces"},
	{"shutdown reboot halt poweroff init telinit kexec", "stops the machine"},
	{"systemctl service", "controls system services, and the sandbox has none; start the program itself in the background"},
	{"insmod rmmod modprobe", "changes the kernel's modules"},
	{"iptables ip6tables nft ufw", "changes the firewall"},
	{"useradd userdel usermod adduser deluser groupadd groupdel passwd chpasswd visudo", "changes user accounts"},
	{"crontab", "schedules work that would outlive the command"},
	{"docker podman kubectl nerdctl", "controls containers, which are out of the sandbox's reach"},
	{"ssh scp sftp ftp", noNetwork},
	{"nmap masscan", "scans a network"},
	{"killall5", "kills every process"},
}

// judge applies the rules to one program and its arguments.
func (r *reader) judge(name string, args []string) string {
	if len(args) == 1 && (args[0] == "--version" || args[0] == "--help") {
		return ""
	}
	if strings.HasPrefix(name, "mkfs.") {
		name = "mkfs"
	}
	for _, rule := range refused {
		if slices.Contains(strings.Fields(rule.programs), name) {
			return name + " " + rule.why
		}
	}
	targets := operands(args)
	switch name {
	case "rm", "shred":
		return r.destroys(name, targets, name == "shred" || hasFlag(args, "rR", "--recursive"))
	case "mv":
		return r.destroys(name, targets[:max(len(targets)-1, 0)], true) + r.write(targets[max(len(targets)-1, 0):]...)
	case "find":
		return r.find(args)
	case "chmod":
		return r.chmod(args)
	case "cp", "install":
		return r.write(targets[max(len(targets)-1, 0):]...)
	case "tee", "truncate":
		return r.write(targets...)
	case "dd":
		if at := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "of=") }); at >= 0 {
			return r.write(args[at][len("of="):])
		}
	case "curl", "wget", "nc", "ncat", "netcat", "socat", "telnet":
		if !onlyLocal(args) {
			return name + " " + noNetwork
		}
	case "git":
		if len(args) > 0 && args[0] == "push" {
			return "git push has nowhere to go: hydra delivers the fix itself"
		}
	case "mount":
		if len(targets) > 0 {
			return "mount changes the system's mounts"
		}
	case "sysctl":
		if strings.Contains(strings.Join(args, " "), "=") {
			return "sysctl changes the kernel's settings"
		}
	case "kill":
		if len(args) > 0 && (args[len(args)-1] == "1" || (len(args) > 1 && args[len(args)-1] == "-1")) {
			return "this kill would hit the sandbox itself; name the process that you started"
		}
	}
	return ""
}

var (
	// A wildcard at the end reaches as far as the folder itself.
	wholeFolder = regexp.MustCompile(`/\*+$`)
	systemPath  = regexp.MustCompile(`^/(bin|boot|dev|etc|lib\w*|proc|sbin|sys|usr)(/|$)|^/(home|opt|root|run|srv|var)$`)
	// Writing to these devices harms nothing.
	harmless = regexp.MustCompile(`^/dev/(null|zero|full|u?random|std(in|out|err)|tty|fd/.*|pts/.*|shm(/.*)?|(tcp|udp)/(localhost|127\.[\d.]+)/.*)$|^/proc/self/fd/`)
)

// precious names what a path stands for, if losing it would wreck the system or the work.
func (r *reader) precious(name string) string {
	switch target := wholeFolder.ReplaceAllString(r.resolve(name), ""); {
	case target == "/" || target == "":
		return "the whole file system"
	case target == home:
		return "the home folder"
	case target == workspace:
		return "the whole repository"
	case target == workspace+"/.git":
		return "the repository's .git"
	case systemPath.MatchString(target) && !strings.HasPrefix(target, "/dev/shm/"):
		return "the system's " + target
	default:
		return ""
	}
}

func (r *reader) destroys(name string, targets []string, recursive bool) string {
	for _, target := range targets {
		if what := r.precious(target); what != "" && (recursive || strings.HasPrefix(what, "the system's")) {
			return fmt.Sprintf("%s would destroy %s; name only the files that you mean", name, what)
		}
	}
	return ""
}

func (r *reader) find(args []string) string {
	starts := until(args, func(arg string) bool { return strings.IndexAny(arg, "-(!") == 0 })
	deletes := slices.Contains(args, "-delete")
	for i, arg := range args {
		if (arg == "-exec" || arg == "-execdir") && i+1 < len(args) {
			command := until(args[i+1:], func(arg string) bool { return arg == ";" || arg == "+" })
			if reason := r.call(command, ""); reason != "" {
				return reason
			}
			deletes = deletes || args[i+1] == "rm"
		}
	}
	filtered := slices.ContainsFunc(args, regexp.MustCompile(`^-(i?name|i?path|i?regex|empty|newer|[mc](min|time)|size|xtype)$`).MatchString)
	// Clearing chosen files out of the repository is everyday work.
	return r.destroys("find", slices.DeleteFunc(slices.Clone(starts), func(start string) bool {
		return !deletes || filtered && strings.HasPrefix(r.resolve(start), workspace)
	}), true)
}

// until returns the arguments before the first one that ends them.
func until(args []string, ends func(string) bool) []string {
	if end := slices.IndexFunc(args, ends); end >= 0 {
		return args[:end]
	}
	return args
}

var (
	worldWritable = regexp.MustCompile(`^[0-7]?[0-7]{2}[2367]$|(^|,)[ug]*[ao][ugoa]*[+=][rxX]*w`)
	setID         = regexp.MustCompile(`^[2-7][0-7]{3}$|[+=][rwxX]*s`)
)

func (r *reader) chmod(args []string) string {
	words := operands(args)
	switch {
	case len(words) == 0:
		return ""
	case worldWritable.MatchString(words[0]):
		return "chmod " + words[0] + " lets everyone write; use 644 or 755"
	case setID.MatchString(words[0]):
		return "chmod " + words[0] + " makes a program run with its owner's rights; use 755"
	}
	for _, target := range words[1:] {
		if what := r.precious(target); what != "" && !strings.HasPrefix(r.resolve(target), workspace) {
			return "chmod would change " + what
		}
	}
	return ""
}

func (r *reader) write(names ...string) string {
	for _, name := range names {
		switch target := r.resolve(name); {
		case harmless.MatchString(target) || !systemPath.MatchString(target) || strings.Trim(name, "0123456789") == "":
		case strings.HasPrefix(target, "/dev/tcp/") || strings.HasPrefix(target, "/dev/udp/"):
			return target + " " + noNetwork
		case strings.HasPrefix(target, "/dev/"):
			return "this writes to the device " + target
		default:
			return "this writes to " + target + ", and the system is read-only; write in the repository or in /tmp"
		}
	}
	return ""
}

var (
	localHost = regexp.MustCompile(`(?i)(^|[/:@])(localhost|127\.\d+\.\d+\.\d+|0\.0\.0\.0|\[?::1\]?)([:/]|$)`)
	address   = regexp.MustCompile(`^\w+://`)
)

// onlyLocal reports whether a network client is aimed at the sandbox's own loopback, as when trying a server.
func onlyLocal(args []string) bool {
	remote := func(arg string) bool { return address.MatchString(arg) && !localHost.MatchString(arg) }
	return slices.ContainsFunc(args, localHost.MatchString) && !slices.ContainsFunc(args, remote)
}
