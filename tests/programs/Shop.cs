// A .NET workload: 60% in its own code, and 40% in the precompiled library, which calls back.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

namespace Shop;

class Cart<T>
{
    long total;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public void Total()
    {
        for (int i = 0; i < 3000000; i++)
            total = total * 31 + i;
    }
}

static class Program
{
    static readonly Random random = new(1);

    static int Compare(string left, string right) => string.CompareOrdinal(left, right);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void SortNames()
    {
        var names = new List<string>();
        for (int i = 0; i < 10000; i++)
            names.Add(random.Next().ToString());
        names.Sort(Compare);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Repeat(double seconds, Action work)
    {
        for (double until = Environment.CpuUsage.TotalTime.TotalSeconds + seconds;
             Environment.CpuUsage.TotalTime.TotalSeconds < until;)
            work();
    }

    static void Adding() => Repeat(1.2, new Cart<int>().Total);

    static void Sorting() => Repeat(0.8, SortNames);

    static void Main()
    {
        Adding();
        Sorting();
    }
}
