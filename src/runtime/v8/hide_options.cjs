// Takes the logging options that wick added, which end with this file, out of process.execArgv. Programs pass that
// list on to workers, which refuse to start with V8's options.
'use strict';

process.execArgv.splice(0, 1 + process.execArgv.findIndex((option) => option.endsWith('/wick-hide-options.cjs')));
