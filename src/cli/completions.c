#include "cli/flags.h"
#include "cli/help.h"

// Help text for the inside of single quotes, without the characters that a shell's completion system reads.
static void add_hint(struct buffer *out, const char *help) {
    for (; *help && *help != ';'; help++) {
        if (!strchr("'\\[]:`$\n", *help))
            buffer_add_char(out, *help);
    }
}

static void add_choices(struct buffer *out, const struct flag *flag) {
    for (const char *character = flag->value_name; *character; character++)
        buffer_add_bytes(out, *character == '|' ? " " : character, 1);
}

static void write_bash_command(const struct command *command, struct buffer *out) {
    buffer_printf(out, "    %s)\n        [[ $word == -* ]] && words='--help", command->name);
    FOR_EACH_FLAG(group, flag, command)
        buffer_printf(out, " --%s", flag->name);
    buffer_add(out, "'\n");
    FOR_EACH_FLAG(group, flag, command) {
        if (!flag_has_choices(flag))
            continue;
        buffer_printf(out, "        [[ $previous == --%s ]] && words='", flag->name);
        add_choices(out, flag);
        buffer_add(out, "'\n");
    }
    buffer_add(out, "        ;;\n");
}

static void write_bash(struct buffer *out) {
    buffer_add(out,
               "_wick() {\n    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words=\n"
               "    case ${COMP_WORDS[1]} in\n");
    for (const struct command *const *row = commands; *row; row++)
        write_bash_command(*row, out);
    buffer_add(out, "    esac\n    ((COMP_CWORD == 1)) && words='--help --version");
    for (const struct command *const *row = commands; *row; row++)
        buffer_printf(out, " %s", (*row)->name);
    buffer_add(
        out,
        "'\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}\ncomplete -o default -F _wick wick\n");
}

static void write_zsh_flag(const struct flag *flag, const char *dashes, struct str name, struct buffer *out) {
    buffer_printf(out, "        '%s%s%.*s[", flag->type == FLAG_LIST ? "*" : "", dashes, STR_ARG(name));
    add_hint(out, flag->help);
    buffer_add_char(out, ']');
    if (flag_has_choices(flag)) {
        buffer_add(out, ":value:(");
        add_choices(out, flag);
        buffer_add_char(out, ')');
    } else if (flag->type != FLAG_SWITCH) {
        buffer_add(out, ":value:_files");
    }
    buffer_add(out, "' \\\n");
}

static void write_zsh(struct buffer *out) {
    buffer_add(out, "#compdef wick\nif ((CURRENT == 2)); then\n    local -a names=(\n");
    for (const struct command *const *row = commands; *row; row++) {
        buffer_printf(out, "        '%s:", (*row)->name);
        add_hint(out, (*row)->summary);
        buffer_add(out, "'\n");
    }
    buffer_add(out,
               "    )\n    _describe command names\n    return\nfi\nshift words\n((CURRENT--))\ncase $words[1] in\n");
    for (const struct command *const *row = commands; *row; row++) {
        buffer_printf(out, "%s)\n    _arguments -S \\\n", (*row)->name);
        FOR_EACH_FLAG(group, flag, *row) {
            write_zsh_flag(flag, "--", str_from(flag->name), out);
            if (flag->letter)
                write_zsh_flag(flag, "-", (struct str){&flag->letter, 1}, out);
        }
        buffer_add(out, "        '*:file:_files'\n    ;;\n");
    }
    buffer_add(out, "esac\n");
}

static void write_fish_flag(const struct command *command, const struct flag *flag, struct buffer *out) {
    buffer_printf(out, "complete -c wick -n '__fish_seen_subcommand_from %s' -l %s", command->name, flag->name);
    if (flag->letter)
        buffer_printf(out, " -s %c", flag->letter);
    if (flag_has_choices(flag)) {
        buffer_add(out, " -x -a '");
        add_choices(out, flag);
        buffer_add_char(out, '\'');
    } else if (flag->type != FLAG_SWITCH) {
        buffer_add(out, " -r");
    }
    buffer_add(out, " -d '");
    add_hint(out, flag->help);
    buffer_add(out, "'\n");
}

static void write_fish(struct buffer *out) {
    for (const struct command *const *row = commands; *row; row++) {
        buffer_printf(out, "complete -c wick -n __fish_use_subcommand -f -a %s -d '", (*row)->name);
        add_hint(out, (*row)->summary);
        buffer_add(out, "'\n");
        FOR_EACH_FLAG(group, flag, *row)
            write_fish_flag(*row, flag, out);
    }
}

void completions_write(const char *shell, struct buffer *out) {
    if (strcmp(shell, "bash") == 0)
        write_bash(out);
    else if (strcmp(shell, "zsh") == 0)
        write_zsh(out);
    else
        write_fish(out);
}
