#include "cli/flags.h"

#include "base/units.h"
#include "cli/suggest.h"

struct parser {
    const struct command *command;
    char **next;
    char *settings;
};

bool flag_has_choices(const struct flag *flag) {
    return flag->type == FLAG_TEXT && strchr(flag->value_name, '|') && flag->value_name[0] >= 'a';
}

static struct error *store_text(const struct flag *flag, const char *value, const char **setting) {
    *setting = value;
    if (!flag_has_choices(flag))
        return NULL;
    for (struct str choices = str_from(flag->value_name); choices.length;) {
        if (str_is(str_take_until(&choices, '|'), value))
            return NULL;
    }
    return error_usage("'%s' is not one of %s", value, flag->value_name);
}

static struct error *store_real(const char *value, double *setting) {
    struct str text = str_from(value);
    str_take_suffix(&text, "%");
    long double number = 0;
    if (!str_to_real(text, &number) || number < 0)
        return error_usage("'%s' is not a number of zero or more", value);
    *setting = (double)number;
    return NULL;
}

static struct error *store(const struct flag *flag, const char *value, void *setting) {
    switch (flag->type) {
    case FLAG_SWITCH:
        *(bool *)setting = true;
        return NULL;
    case FLAG_TEXT:
        return store_text(flag, value, setting);
    case FLAG_LIST:
        vector_push((text_vector *)setting, value);
        return NULL;
    case FLAG_INTEGER:
        if (!str_to_i64(str_from(value), setting) || *(int64_t *)setting < 0)
            return error_usage("'%s' is not a whole number of zero or more", value);
        return NULL;
    case FLAG_REAL:
        return store_real(value, setting);
    case FLAG_DURATION:
        return parse_duration(value, setting);
    default:
        return parse_size(value, setting);
    }
}

// `attached` is the value that came in the same word as the flag, or NULL.
static struct error *apply(struct parser *parser, const struct flag_group *group, const struct flag *flag,
                           const char *attached) {
    if (flag->type == FLAG_SWITCH && attached)
        return error_usage("--%s takes no value", flag->name);
    if (flag->type != FLAG_SWITCH && !attached) {
        if (!*parser->next)
            return error_usage("--%s needs a value (%s)", flag->name, flag->value_name);
        attached = *parser->next++;
    }
    return error_wrap(store(flag, attached, parser->settings + group->offset + flag->offset), "--%s", flag->name);
}

static struct error *unknown_flag(const struct command *command, const char *word) {
    struct str written = str_from(word);
    written = str_take_until(&written, '=');
    struct suggestion suggestion = {.typed = str_skip(written, strspn(word, "-"))};
    FOR_EACH_FLAG(group, flag, command)
        suggestion_offer(&suggestion, flag->name);
    suggestion_offer(&suggestion, "help");
    struct error *error = error_usage("%s has no flag %.*s", command->name, STR_ARG(written));
    if (suggestion.best)
        return error_advise(error, "did you mean --%s?", suggestion.best);
    return error_advise(error, "see `wick %s --help`", command->name);
}

static struct error *parse_flag(struct parser *parser, const char *word) {
    bool is_long = word[1] == '-';
    const char *name = word + 1 + is_long;
    const char *equals = strchr(name, '=');
    // Perl's option parser, and so scripts written for FlameGraph, also take a long flag after one dash.
    FOR_EACH_FLAG(group, flag, parser->command) {
        if (str_is(equals ? str_between(name, equals) : str_from(name), flag->name))
            return apply(parser, group, flag, equals ? equals + 1 : NULL);
    }
    FOR_EACH_FLAG(group, flag, parser->command) {
        if (!is_long && flag->letter == name[0] && (flag->type != FLAG_SWITCH || !name[1]))
            return apply(parser, group, flag, name[1] ? name + 1 + (name[1] == '=') : NULL);
    }
    return unknown_flag(parser->command, word);
}

struct error *flags_parse(const struct command *command, char **arguments, void *settings,
                          struct invocation *invocation, bool *wants_help) {
    struct parser parser = {command, arguments, settings};
    for (bool takes_flags = true; *parser.next;) {
        char *word = *parser.next++;
        if (takes_flags && strcmp(word, "--") == 0) {
            takes_flags = false;
        } else if (takes_flags && (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)) {
            *wants_help = true;
            return NULL;
        } else if (takes_flags && word[0] == '-' && word[1]) {
            TRY(parse_flag(&parser, word));
        } else if (command->takes_program) {
            invocation->program = parser.next - 1;
            return NULL;
        } else {
            vector_push(&invocation->operands, word);
        }
    }
    return NULL;
}

void flags_free(const struct command *command, void *settings) {
    FOR_EACH_FLAG(group, flag, command) {
        if (flag->type == FLAG_LIST)
            vector_free((text_vector *)((char *)settings + group->offset + flag->offset));
    }
}
