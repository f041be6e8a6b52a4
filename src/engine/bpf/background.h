// For system calls that only wait for the kernel, and whose result nobody needs.
#pragma once

// Runs `work` on a detached thread that takes no signals, or at once if no thread can be had.
void run_in_background(void *(*work)(void *argument), void *argument);
