/* A test double for a USB camera's V4L2 driver. Preloaded, it answers the ioctls that FFmpeg and our own code make.
 *
 * The camera is the folder $USB_CAMERA_DOUBLE:
 *   video0         the device, a link to /dev/zero; the camera is unplugged while it is missing
 *   busy           if present, another program has the camera
 *   modes          lines such as "MJPG 1280 720 30"; the first is the default
 *   MJPG-1280x720  the frame that it sends in that mode, read afresh each time; an empty file is a failed transfer
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { MAX_MODES = 32, BUFFERS = 8, BUFFER_BYTES = 1 << 22 };

static struct mode { unsigned code, width, height, fps; } modes[MAX_MODES], *current;
static unsigned mode_count, fps, sequence, queued[BUFFERS];
static char buffers[BUFFERS][BUFFER_BYTES];
static int device = -1;

static char *path_of(const char *name) {
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("USB_CAMERA_DOUBLE"), name);
    return path;
}

static void read_modes(void) {
    FILE *file = fopen(path_of("modes"), "r");
    char code[5];
    for (struct mode *mode = modes; fscanf(file, "%4s %u %u %u", code, &mode->width, &mode->height, &mode->fps) == 4;) {
        memcpy(&mode++->code, code, 4);
        mode_count++;
    }
    fclose(file);
    current = modes;
    fps = current->fps;
}

/* Like a real driver, it grants the nearest mode rather than refusing. */
static void set_format(const struct v4l2_pix_format *asked) {
    long least = -1;
    for (struct mode *mode = modes; mode < modes + mode_count; mode++) {
        long distance = labs((long)mode->width - asked->width) + labs((long)mode->height - asked->height);
        distance += mode->code == asked->pixelformat ? 0 : 100000;
        if (least < 0 || distance < least) least = distance, current = mode;
    }
    fps = current->fps;
}

static int dequeue(struct v4l2_buffer *buffer) {
    usleep(1000000 / fps);
    if (access(path_of("video0"), F_OK)) return ENODEV;
    for (buffer->index = 0; !queued[buffer->index];)
        if (++buffer->index == BUFFERS) return EINVAL;
    queued[buffer->index] = 0;
    char name[64];
    snprintf(name, sizeof name, "%.4s-%ux%u", (char *)&current->code, current->width, current->height);
    FILE *file = fopen(path_of(name), "rb");
    buffer->bytesused = fread(buffers[buffer->index], 1, BUFFER_BYTES, file);
    fclose(file);
    buffer->flags = V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC | (buffer->bytesused ? 0 : V4L2_BUF_FLAG_ERROR);
    buffer->sequence = sequence++;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    buffer->timestamp = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return 0;
}

/* Returns an errno, or 0. */
static int answer(unsigned request, void *argument) {
    struct mode *end = modes + mode_count;
    switch (request) {
    case VIDIOC_QUERYCAP:
        *(struct v4l2_capability *)argument =
            (struct v4l2_capability){.capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING};
        return 0;
    case VIDIOC_G_INPUT:
        *(int *)argument = 0;
        return 0;
    case VIDIOC_ENUMINPUT:
        *(struct v4l2_input *)argument = (struct v4l2_input){.type = V4L2_INPUT_TYPE_CAMERA};
        return 0;
    case VIDIOC_ENUM_FMT: {
        struct v4l2_fmtdesc *format = argument;
        unsigned index = 0;
        for (struct mode *mode = modes; mode < end && format->type == V4L2_BUF_TYPE_VIDEO_CAPTURE; mode++)
            if ((mode == modes || mode->code != mode[-1].code) && index++ == format->index) {
                format->pixelformat = mode->code;
                return 0;
            }
        return EINVAL;
    }
    case VIDIOC_ENUM_FRAMESIZES: {
        struct v4l2_frmsizeenum *size = argument;
        unsigned index = 0;
        for (struct mode *mode = modes; mode < end; mode++)
            if (mode->code == size->pixel_format && index++ == size->index) {
                size->type = V4L2_FRMSIZE_TYPE_DISCRETE;
                size->discrete = (struct v4l2_frmsize_discrete){mode->width, mode->height};
                return 0;
            }
        return EINVAL;
    }
    case VIDIOC_ENUM_FRAMEINTERVALS: {
        struct v4l2_frmivalenum *interval = argument;
        for (struct mode *mode = modes; mode < end && !interval->index; mode++)
            if (mode->code == interval->pixel_format && mode->width == interval->width &&
                mode->height == interval->height) {
                interval->type = V4L2_FRMIVAL_TYPE_DISCRETE;
                interval->discrete = (struct v4l2_fract){1, mode->fps};
                return 0;
            }
        return EINVAL;
    }
    case VIDIOC_S_FMT:
        if (!access(path_of("busy"), F_OK)) return EBUSY;
        set_format(&((struct v4l2_format *)argument)->fmt.pix);
        /* fall through */
    case VIDIOC_G_FMT:
        ((struct v4l2_format *)argument)->fmt.pix = (struct v4l2_pix_format){
            current->width, current->height, current->code, V4L2_FIELD_NONE, .sizeimage = BUFFER_BYTES};
        return 0;
    case VIDIOC_S_PARM: {
        struct v4l2_fract asked = ((struct v4l2_streamparm *)argument)->parm.capture.timeperframe;
        if (asked.denominator / asked.numerator < current->fps) fps = asked.denominator / asked.numerator;
    } /* fall through */
    case VIDIOC_G_PARM:
        ((struct v4l2_streamparm *)argument)->parm.capture =
            (struct v4l2_captureparm){.capability = V4L2_CAP_TIMEPERFRAME, .timeperframe = {1, fps}};
        return 0;
    case VIDIOC_REQBUFS:
        ((struct v4l2_requestbuffers *)argument)->count = BUFFERS;
        return 0;
    case VIDIOC_QUERYBUF: {
        struct v4l2_buffer *buffer = argument;
        buffer->length = BUFFER_BYTES;
        buffer->m.offset = buffer->index * BUFFER_BYTES;
        return 0;
    }
    case VIDIOC_QBUF:
        queued[((struct v4l2_buffer *)argument)->index] = 1;
        return 0;
    case VIDIOC_DQBUF:
        return dequeue(argument);
    case VIDIOC_S_INPUT:
    case VIDIOC_STREAMON:
    case VIDIOC_STREAMOFF:
        return 0;
    }
    return ENOTTY;
}

int ioctl(int fd, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (_IOC_TYPE(request) != 'V')
        return ((int (*)(int, unsigned long, void *))dlsym(RTLD_NEXT, "ioctl"))(fd, request, argument);
    if (!current) read_modes();
    device = fd;
    errno = answer(request, argument);
    return errno ? -1 : 0;
}

void *mmap64(void *at, size_t length, int protection, int flags, int fd, off64_t offset) {
    if (fd >= 0 && fd == device && length == BUFFER_BYTES) return buffers[offset / BUFFER_BYTES];
    return ((__typeof__(&mmap64))dlsym(RTLD_NEXT, "mmap64"))(at, length, protection, flags, fd, offset);
}

int munmap(void *at, size_t length) {
    if ((char *)at >= buffers[0] && (char *)at <= buffers[BUFFERS - 1]) return 0;
    return ((__typeof__(&munmap))dlsym(RTLD_NEXT, "munmap"))(at, length);
}
