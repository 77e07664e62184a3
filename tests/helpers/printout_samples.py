"""Small printouts in the layout of each program, and a paper's table."""

R = """
Call:
glm(formula = y ~ age + sex, family = binomial, 
    data = d)

Coefficients:
             Estimate Std. Error z value Pr(>|z|)    
(Intercept) -2.000000   0.200000 -10.000  < 2e-16 ***
age          0.040000   0.004000  10.000  < 2e-16 ***
sexmale      0.500000   0.250000   2.000   0.0455 *  
---
Signif. codes:  0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1

    Null deviance: 1937.9  on 1499  degrees of freedom
Residual deviance: 1749.0  on 1497  degrees of freedom
"""  # noqa: W291
R_PRINT = """
Call:  glm(formula = y ~ I(age/10) + sex, family = "binomial", data = d)

Coefficients:
(Intercept)    I(age/10)
       -2.0          0.4
    sexmale
        0.5

Degrees of Freedom: 1499 Total (i.e. Null);  1497 Residual
"""
TIBBLE = """# A tibble: 3 × 5
  term        estimate std.error statistic  p.value
  <chr>          <dbl>     <dbl>     <dbl>    <dbl>
1 (Intercept)  -2.00     0.200      -10.0  1.52e-23
2 age           0.0400   0.00400     10.0  1.52e-23
3 sexmale       0.500    0.250        2.00 4.55e- 2
"""
BROOM_RATIOS = """"term","estimate","std.error","statistic","p.value"
"(Intercept)",0.135335283,0.2,-10,1e-23
"age",1.040810774,0.004,10,1e-23
"""
GLMNET = """3 x 1 sparse Matrix of class "dgCMatrix"
               s1
(Intercept) -2.00
age          0.05
income       .
"""
STATA = """
. logit y age i.rank

Logistic regression                                     Number of obs =    400
                                                        LR chi2(3)    =  41.46
------------------------------------------------------------------------------
           y | Coefficient  Std. err.      z    P>|z|     [95% conf. interval]
-------------+----------------------------------------------------------------
         age |        .04       .004    10.00   0.000     .0321601    .0478399
             |
        rank |
          2  |        -.3         .1    -3.00   0.003    -.4959964   -.1040036
          3  |        -.6         .1    -6.00   0.000    -.7959964   -.4040036
             |
       _cons |         -2         .2   -10.00   0.000    -2.391993   -1.608007
------------------------------------------------------------------------------
"""
STATA_RATIOS = """
           y | Odds Ratio   Std. Err.      z    P>|z|     [95% Conf. Interval]
         age |   1.040811   .0041632    10.00   0.000     1.032683    1.049003
             |
   sex#c.age |
       male  |    1.01005   .0050503     2.00   0.046       1.0002    1.019997
             |
      income |          1  (omitted)
       _cons |   .1353353   .0270671   -10.00   0.000     .0914473    .2002863
       years |          1  (offset)
Note: _cons estimates baseline odds.
"""
SAS = """
The LOGISTIC Procedure
Model                         binary logit
          Response Profile
 Ordered                      Total
   Value            y     Frequency
       1            1           127
       2            0           273
Probability modeled is y=1.
     Class Level Information
Class     Value     Design Variables
rank      1          1      0
          2          0      1
          3         -1     -1
        Testing Global Null Hypothesis: BETA=0
Likelihood Ratio        41.4590        3         <.0001
             Analysis of Maximum Likelihood Estimates
                                 Standard          Wald
Parameter      DF    Estimate       Error    Chi-Square    Pr > ChiSq
Intercept       1     -2.0000      0.2000      100.0000        <.0001
age             1      0.0400     0.00400      100.0000        <.0001
rank      1     1      0.3000      0.1000        9.0000        0.0027
rank      2     1      0.2000      0.1000        4.0000        0.0455
           Odds Ratio Estimates
rank 1 vs 3       2.226       1.565       3.165
"""
GENMOD = """
The GENMOD Procedure
Distribution          Binomial
Link Function            Logit
Offset Variable          years
PROC GENMOD is modeling the probability that y='1'.
                            Standard   Wald 95% Confidence      Wald
Parameter        DF  Estimate  Error          Limits      Chi-Square  Pr > ChiSq
Intercept         1   -2.0000  0.2000   -2.3920   -1.6080     100.00      <.0001
sex      female   1   -0.5000  0.2500   -0.9900   -0.0100       4.00      0.0455
sex      male     0    0.0000  0.0000    0.0000    0.0000        .         .
Scale             0    1.0000  0.0000    1.0000    1.0000
"""
SPSS = """Dependent Variable Encoding
Original Value\tInternal Value
stay\t0
leave\t1
Categorical Variables Codings
\t\tFrequency\tParameter coding
\t\t\t(1)\t(2)
rank\t1\t61\t.000\t.000
\t2\t151\t1.000\t.000
\t3\t121\t.000\t1.000
Block 0: Beginning Block
Variables in the Equation
\t\tB\tS.E.\tWald\tdf\tSig.\tExp(B)
Step 0\tConstant\t-.765\t.107\t50.764\t1\t.000\t.465
Block 1: Method = Forward Stepwise (Conditional)
Step\t-2 Log likelihood\tCox & Snell R Square\tNagelkerke R Square
Variables in the Equation
\t\tB\tS.E.\tWald\tdf\tSig.\tExp(B)
Step 1a\tyears\t.900\t.100\t81.000\t1\t.000\t2.460
\tConstant\t-1.000\t.200\t25.000\t1\t.000\t.368
Step 2b\tyears\t.800\t.100\t64.000\t1\t.000\t2.226
\trank\t\t\t20.895\t2\t.000\t
\trank(1)\t-.300\t.100\t9.000\t1\t.003\t.741
\trank(2)\t-.600\t.100\t36.000\t1\t.000\t.549
\tConstant\t-2.000\t.200\t100.000\t1\t.000\t.135
a. Variable(s) entered on step 1: years.
b. Variable(s) entered on step 2: rank.
"""
SPSS_INCOME = """B\tS.E.\tWald\tdf\tSig.\tExp(B)
income\t.000\t.000\t355.911\t1\t.000\t1.000
Constant\t6.629\t.428\t240.037\t1\t.000\t756.692
"""
PAPER = """Table 2. The final model
Predictor\tβ (SE)\tOR (95% CI)\tP value
Intercept\t−2.00 (0.20)\t\t<0.001
Sex
female\tRef\t1.00
male\t0.50 (0.25)\t1.65 (1.01–2.69)\t0.046
Race: White\tReference
Race: Black\t0.40 (0.10)\t1.49 (1.23–1.81)\t<0.001
* p < 0.05
"""
