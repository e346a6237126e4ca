// SPDX-License-Identifier: GPL-2.0
#include <curses.h>
#include <locale.h>
#include <string.h>

#include "util/alloc.h"
#include "util/error.h"
#include "util/escape.h"
#include "view/top.h"

#define HEADER_LINES	3
#define FOOTER_LINES	1
#define ESCAPE_KEY	0x1b
#define DELETE_KEY	0x7f
#define ESCAPE_DELAY_MS	50

#define ROW_KEYS \
	"q quit  ? help  Enter stack  w why  g group  s sort  / filter  i idle  p pause"
#define PAGE_KEYS	"q back  arrows scroll"

static const char help[] =
	"Each row is a group of waits in the last interval.\n"
	"\n"
	"  TIME     off the CPU, summed over the threads\n"
	"  BLOCKS   how many waits that was\n"
	"  NOW      how many threads are still waiting\n"
	"  LONGEST  the longest of those waits, from its start\n"
	"  S        S sleeping, D uninterruptible, R preempted\n"
	"\n"
	"  arrows   select a row; also j, k, Page Up, Page Down, Home and End\n"
	"  Enter    its stacks and threads\n"
	"  w        what its thread waits for, followed to the cause\n"
	"  g        group by path, process, cgroup or awaited object\n"
	"  s        sort by time, blocks, threads waiting now, or the longest wait\n"
	"  /        keep the rows with a text in a name or a function; Escape clears it\n"
	"  i        show or hide the threads that wait for work\n"
	"  p        pause, or go on; also Space\n"
	"  m        lbrtool's warnings\n"
	"  q        quit\n";

static SCREEN *terminal;

void top_screen_close(void)
{
	if (!terminal)
		return;
	endwin();
	delscreen(terminal);
	terminal = NULL;
}

int top_screen_open(void)
{
	setlocale(LC_CTYPE, "");
	terminal = newterm(NULL, stdout, stdin);
	if (!terminal)
		return pr_err("the terminal type '%s' is unknown; set TERM, or use --batch",
			      getenv("TERM") ?: "");
	atexit(top_screen_close);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	return 0;
}

/* Inserting cuts a line at the edge, where adding would wrap it. Frees @text. */
static void draw_line(int y, attr_t look, char *text)
{
	attrset(look);
	if (mvhline(y, 0, ' ' | look, COLS) == OK)
		insstr(text);
	free(text);
}

static size_t body_height(int header_lines)
{
	int height = LINES - header_lines - FOOTER_LINES;

	return height > 0 ? height : 1;
}

static char *describe_choice(const struct top_screen *screen, bool has_messages)
{
	const struct row_choice *choice = &screen->view->choice;
	char *line = xasprintf("%sby %s, sorted by %s", screen->paused ? "PAUSED, " : "",
			       grouping_names[choice->grouping], row_order_names[choice->order]);
	char *filter = escape_dup(choice->filter ?: "", ESCAPE_TERMINAL);

	if (*filter)
		text_append(&line, ", only '%s'", filter);
	if (has_messages)
		text_append(&line, "; m shows warnings");
	free(filter);
	return line;
}

static void draw_rows(struct top_screen *screen, bool has_messages)
{
	const struct top_view *view = screen->view;
	size_t height = body_height(HEADER_LINES);
	char *filter = escape_dup(screen->filter, ESCAPE_TERMINAL);

	screen->selected = min_u64(screen->selected, max_u64(view->rows.count, 1) - 1);
	screen->first_shown = min_u64(min_u64(screen->first_shown, screen->selected),
				      max_u64(view->rows.count, height) - height);
	if (screen->selected >= screen->first_shown + height)
		screen->first_shown = screen->selected + 1 - height;

	draw_line(0, A_BOLD, top_summary_line(view));
	draw_line(1, A_NORMAL, describe_choice(screen, has_messages));
	draw_line(2, A_UNDERLINE, top_heading_line(view));
	for (size_t y = 0, i = screen->first_shown; y < height && i < view->rows.count; y++, i++)
		draw_line(HEADER_LINES + (int)y, i == screen->selected ? A_REVERSE : A_NORMAL,
			  top_row_line(view, &view->rows.all[i]));
	if (getmaxy(stdscr) > HEADER_LINES + FOOTER_LINES)
		draw_line(LINES - 1, A_BOLD, screen->edits_filter ?
			  xasprintf("filter: %s_", filter) : xstrdup(ROW_KEYS));
	free(filter);
}

static void draw_page(struct top_screen *screen)
{
	size_t height = body_height(0), nr_lines = 0;
	const char *line = screen->page;

	for (const char *at = line; (at = strchr(at, '\n')); at++)
		nr_lines++;
	screen->page_line = min_u64(screen->page_line, max_u64(nr_lines, height) - height);
	for (size_t i = 0; *line && i < screen->page_line + height; i++) {
		size_t length = strcspn(line, "\n");

		if (i >= screen->page_line)
			draw_line((int)(i - screen->page_line), A_NORMAL, xstrndup(line, length));
		line += length + !!line[length];
	}
	if (LINES > FOOTER_LINES)
		draw_line(LINES - 1, A_BOLD, xstrdup(PAGE_KEYS));
}

void top_screen_draw(struct top_screen *screen, bool has_messages)
{
	erase();
	if (screen->page)
		draw_page(screen);
	else
		draw_rows(screen, has_messages);
	refresh();
}

void top_screen_show_page(struct top_screen *screen, char *text)
{
	free(screen->page);
	screen->page = text;
	screen->page_line = 0;
}

const struct row *top_screen_selection(const struct top_screen *screen)
{
	const struct rows *rows = &screen->view->rows;

	return rows->count ? &rows->all[min_u64(screen->selected, rows->count - 1)] : NULL;
}

/* Drawing brings a position that is too large back. False for a key that does not move. */
static bool scroll_by_key(size_t *position, int key)
{
	size_t step = key == KEY_NPAGE || key == KEY_PPAGE ? body_height(HEADER_LINES) : 1;

	if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE)
		*position += step;
	else if (key == KEY_UP || key == 'k' || key == KEY_PPAGE)
		*position -= min_u64(*position, step);
	else if (key == KEY_HOME || key == KEY_END)
		*position = key == KEY_END ? INT32_MAX : 0;
	else
		return false;
	return true;
}

static bool is_enter(int key)
{
	return key == '\n' || key == '\r' || key == KEY_ENTER;
}

static enum top_request edit_filter(struct top_screen *screen, int key)
{
	size_t length = strlen(screen->filter);

	if (key == ESCAPE_KEY) {
		length = 0;
	} else if (key == KEY_BACKSPACE || key == DELETE_KEY || key == '\b') {
		/* A character of UTF-8 ends in bytes that begin with the bits 10. */
		while (length && (screen->filter[--length] & 0xc0) == 0x80)
			;
	} else if (key >= ' ' && key <= UINT8_MAX && length + 1 < sizeof(screen->filter)) {
		screen->filter[length++] = (char)key;
	}
	screen->filter[length] = '\0';
	screen->edits_filter = key != ESCAPE_KEY && !is_enter(key);
	screen->view->choice.filter = length ? screen->filter : NULL;
	return TOP_REGROUP;
}

static void show_details(struct top_screen *screen)
{
	const struct row *row = top_screen_selection(screen);
	char *text;
	size_t size;
	FILE *out;

	if (!row)
		return;
	out = alloc_checked(open_memstream(&text, &size));
	view_top_details(out, row);
	fclose(out);
	top_screen_show_page(screen, text);
}

static enum top_request handle_row_key(struct top_screen *screen, int key)
{
	struct row_choice *choice = &screen->view->choice;

	switch (is_enter(key) ? '\n' : key) {
	case 'q':
		return TOP_QUIT;
	case 'w':
		return top_screen_selection(screen) ? TOP_WHY : TOP_REDRAW;
	case 'm':
		return TOP_MESSAGES;
	case 'g':
		choice->grouping = (choice->grouping + 1) % NR_GROUPINGS;
		screen->selected = 0;
		return TOP_REGROUP;
	case 's':
		choice->order = (choice->order + 1) % NR_ORDERS;
		screen->selected = 0;
		return TOP_REGROUP;
	case 'i':
		choice->with_idle = !choice->with_idle;
		return TOP_REGROUP;
	case ESCAPE_KEY:
		return edit_filter(screen, key);
	case '/':
		screen->edits_filter = true;
		break;
	case 'p':
	case ' ':
		screen->paused = !screen->paused;
		break;
	case '\n':
		show_details(screen);
		break;
	case '?':
	case 'h':
		top_screen_show_page(screen, xstrdup(help));
		break;
	default:
		scroll_by_key(&screen->selected, key);
	}
	return TOP_REDRAW;
}

enum top_request top_screen_key(struct top_screen *screen)
{
	int key = getch();

	if (key == ERR || key == KEY_RESIZE)
		return key == ERR ? TOP_NOTHING : TOP_REDRAW;
	if (screen->edits_filter)
		return edit_filter(screen, key);
	if (!screen->page)
		return handle_row_key(screen, key);
	if (key == 'q' || key == ESCAPE_KEY || is_enter(key))
		top_screen_show_page(screen, NULL);
	else
		scroll_by_key(&screen->page_line, key);
	return TOP_REDRAW;
}
